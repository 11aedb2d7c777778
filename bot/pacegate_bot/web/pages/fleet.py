"""The runners page: online runners, and running and queued jobs, for the repositories that the visitor may see."""

from functools import cache

from pacegate_bot.model.builds import State
from pacegate_bot.model.scopes import covers
from pacegate_bot.store.page_queries import ActiveJob, KnownRepository, OnlineRunner
from pacegate_bot.web.pages.site import Data, Site, about

_JOBS = 300
_TRIES = 20  # repositories checked to see if a runner may be shown; each private one costs the visitor requests


def add_to(site: Site) -> None:
    @site.page("/runners", "runners.html")
    def runners() -> Data:
        known = {each.repository.id: each for each in site.queries.repositories()}
        public_first = sorted(known.values(), key=lambda each: each.repository.private)
        may_see = cache(site.auth.may_see)

        @cache
        def is_shown(patterns: tuple[str, ...]) -> bool:
            served = [each for each in public_first if covers(patterns, each.repository.full_name)]
            return any(map(may_see, served[:_TRIES]))

        def jobs(state: State) -> list[Data]:
            found = (each for each in site.queries.active_jobs(state, _JOBS) if each.repository_id in known)
            return [_job(each, known[each.repository_id]) for each in found if may_see(known[each.repository_id])]

        online = sorted(site.queries.runners(), key=lambda each: each.offer.name)
        return {
            "runners": [_runner(each) for each in online if is_shown(tuple(each.serves))],
            "running": jobs(State.RUNNING),
            "waiting": sorted(jobs(State.QUEUED), key=lambda each: (each["place"] is None, each["place"])),
        }


def _runner(online: OnlineRunner) -> Data:
    offer = online.offer
    return {
        "name": offer.name,
        "device": str(offer.device),
        "nodes": offer.nodes,
        "labels": offer.labels,
        "takes_strangers": offer.takes_strangers,
        "seen_at": online.seen_at,
    }


def _job(job: ActiveJob, known: KnownRepository) -> Data:
    return {
        "name": job.spec.name,
        "repository": about(known.repository),
        "pull_number": job.number if job.number > 0 else None,
        "build_id": job.build_id,
        "created_at": job.created_at,
        "runs_on": job.spec.runs_on,
        "place": job.place,
        "runner": job.offer and job.offer.name,
    }
