"""The repository list, and each repository's page: pull requests by who they wait on, merge queues, flaky tests."""

from collections.abc import Mapping
from dataclasses import asdict

from flask import request

from pacegate_bot.features.merge.queue_text import describe_position
from pacegate_bot.merge_queue.speculation import build_of
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.merge_queue import QUEUE, Queue
from pacegate_bot.model.summary import Summary
from pacegate_bot.model.waiting_on import Phase
from pacegate_bot.store import flakes
from pacegate_bot.store.work_queue import number_of
from pacegate_bot.web.pages.builds import in_brief
from pacegate_bot.web.pages.pulls import headline
from pacegate_bot.web.pages.site import REPOSITORY, Data, Site, about

_PAGE = 50  # each private one costs the visitor two requests to GitHub
_BRANCH_BUILDS = 10
_FLAKES_SHOWN = 500
_PHASES = (Phase.REVIEW, Phase.MERGE, Phase.TESTING, Phase.RESPONSE, Phase.WORK_IN_PROGRESS)


def add_to(site: Site) -> None:
    @site.page("/", "repositories.html")
    def repositories() -> Data:
        page, is_signed_in = max(request.args.get("page", 1, int), 1), site.auth.visitor() is not None
        restricts = site.service.settings.restricts
        found = [each for each in site.queries.repositories() if is_signed_in or not restricts(each.repository)]
        found.sort(key=lambda each: each.repository.private)  # or gaps among public names would reveal private ones
        shown = filter(site.auth.may_see, found[(page - 1) * _PAGE : page * _PAGE])
        return {
            "repositories": [about(each.repository) for each in shown],
            "next_page": page + 1 if len(found) > page * _PAGE else None,
        }

    @site.page(REPOSITORY, "repository.html")
    def repository(owner: str, name: str) -> Data:
        found = site.repository(owner, name)
        pulls = site.queries.open_pulls(found)
        by_phase: dict[Phase, list[Data]] = {phase: [] for phase in _PHASES}
        for number, each in pulls.items():
            by_phase[each.phase or Phase.REVIEW].append(headline(found, number, each))
        for listed in by_phase.values():
            listed.sort(key=lambda pull: (pull["since"] or site.service.clock(), pull["number"]))
        queues = sorted(site.queries.queues(found).items())
        return {
            "repository": about(found),
            "turns": by_phase,
            "queues": [_queue(site, found, branch, queue, pulls) for branch, queue in queues],
            "builds": [in_brief(each) for each in reversed(site.queries.newest_builds(found, _BRANCH_BUILDS))],
        }

    @site.page(f"{REPOSITORY}/flaky", "flaky.html")
    def flaky(owner: str, name: str) -> Data:
        found = site.repository(owner, name)
        ranking = flakes.ranking_of(site.database, found.id)
        return {"repository": about(found), "tests": [asdict(each) for each in ranking[:_FLAKES_SHOWN]]}


def _queue(site: Site, repository: Repository, branch: str, queue: Queue, pulls: Mapping[int, Summary]) -> Data:
    batch = queue.trial
    waiting = [number for number in dict.fromkeys([*(batch.numbers if batch else ()), *queue.line]) if number in pulls]
    ejected = {number: each for number, each in queue.aside.items() if number in pulls}
    is_batch = batch is not None and len(batch.members) > 1
    builds = site.queries.newest_builds(repository, 1, number_of(QUEUE + branch)) if is_batch else ()
    in_use = site.service.store.queues.builds_in_use(repository, branch, queue) if queue.speculations else ()
    speculative = {each.number: in_brief(build) for each in queue.speculations if (build := build_of(each, in_use))}
    return {
        "branch": branch,
        "is_frozen": bool(queue.blocked_by or queue.freeze),
        "frozen_by": queue.blocked_by or (queue.freeze and queue.freeze.issue),
        "build": next((in_brief(each) for each in builds if batch and each.id > batch.after_build), None),
        "line": [
            headline(repository, number, pulls[number])
            | {
                "standing": describe_position(queue, number, branch) or "Being merged.",
                "build": speculative.get(number),
            }
            for number in waiting
        ],
        "set_aside": [
            headline(repository, number, pulls[number]) | {"standing": each.reason}
            for number, each in ejected.items()
            if each.head_sha == pulls[number].head_sha and number not in waiting
        ],
    }
