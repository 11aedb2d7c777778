"""The pages that list the default branch's benchmarks, and chart each one's history by device."""

from flask import abort, request

from pacegate_bot.model.facts import Repository
from pacegate_bot.model.history import Series
from pacegate_bot.store import series
from pacegate_bot.web.pages.site import REPOSITORY, Data, Site, about

_POINTS = 120
_BIGGEST_ID = 2**63 - 1


def add_to(site: Site) -> None:
    @site.page(f"{REPOSITORY}/benchmarks", "benchmarks.html")
    def benchmarks(owner: str, name: str) -> Data:
        repository = site.repository(owner, name)
        devices: dict[tuple[str, str], list[str]] = {}
        for each in series.of(site.database, repository.id):
            devices.setdefault((each.job, each.metric), []).append(each.device)
        listed = [{"job": job, "metric": metric, "devices": names} for (job, metric), names in devices.items()]
        return {"repository": about(repository), "benchmarks": listed}

    @site.page(f"{REPOSITORY}/history", "history.html")
    def history(owner: str, name: str) -> Data:
        repository = site.repository(owner, name)
        named = {key: request.args.get(key, "").replace("\0", "") for key in ("job", "metric")}
        if not (found := series.of(site.database, repository.id, **named)):
            abort(404, "The default branch has no results for this job and metric.")
        before = min(max(request.args.get("before", 0, int), 0), _BIGGEST_ID)
        devices = [_device_history(site, repository, each, before) for each in found]
        return {"repository": about(repository), **named, "devices": [each for each in devices if each["points"]]}


def _device_history(site: Site, repository: Repository, which: Series, before: int) -> Data:
    found = series.newest(site.database, which.id, _POINTS + 1, before)
    points = found[-_POINTS:]
    return {
        "device": which.device,
        "unit": which.unit,
        "better": which.better,
        "older_before": points[0].build_id if len(found) > _POINTS else None,
        "points": [vars(each) | {"github_url": f"{repository.html_url}/commit/{each.sha}"} for each in points],
    }
