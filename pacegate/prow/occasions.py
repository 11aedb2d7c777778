"""When a presubmit or a postsubmit runs."""

from pacegate.prow.globs import as_globs, as_whole_name
from pacegate.prow.job import Job
from pacegate.prow.node import Node
from pacegate.prow.pod import obstacles, pod
from runners import regex

_USUAL_DEFAULT_BRANCHES = ("main", "master")  # Prow's files do not say which is the default
_PATH_FILTERS = ("run_if_changed", "skip_if_only_changed")
_INSTEAD = "leave it to Prow, or make it an Actions workflow on push"


def presubmit(job: Job, presets: list[Node]) -> None:
    node = job.node
    if reason := next(obstacles(job), None):
        job.leave(node, reason)
        return
    filters = [node[key] for key in _PATH_FILTERS if node[key]]
    always_runs, is_unreported = node["always_run"].flag(), node["skip_report"].flag()
    if is_optional(node):
        job.when["optional"] = True
    if is_unreported:
        job.warn(node["skip_report"], "it gets a check, since no job goes unreported")
    if node["run_before_merge"].flag() and not always_runs:
        job.when["level"] = "L2"
        for each in filters:
            job.warn(each, f"it runs last on every pull request, and its {each.key} no longer starts it sooner")
    elif filters:
        for each in filters:
            _paths(job, each)
    elif not always_runs:
        job.when["manual"] = True
    if _branches(job):
        job.warn(node, "jobs come from a pull request's base, so each of its branches needs this config")
    pod(job, presets)
    job.add_to_config()


def is_optional(job: Node) -> bool:
    """Tide requires a job with run_before_merge regardless."""
    return any([job["optional"].flag(), job["skip_report"].flag()]) and not job["run_before_merge"].flag()


def postsubmit(job: Job, presets: list[Node], presubmits: list[Job]) -> None:
    node = job.node
    if reason := next(obstacles(job), None) or _not_after_each_merge(node):
        job.leave(node, reason)
        return
    job.when["after_merge"] = "only"
    _branches(job)
    pod(job, presets)
    job.warn(node, "it runs on the default branch alone, not on other branches or tags, and once for a burst of merges")
    for twin in presubmits:
        if twin.name and twin.what == job.what and _default_branches(twin.node) & _default_branches(node):
            job.draft.put(node, ("jobs", twin.name, "after_merge"), True)
            job.warn(node, f"it is the same job as {twin.name}, which has after_merge in its place")
            return
    job.add_to_config()


def _not_after_each_merge(job: Node) -> str | None:
    if not _default_branches(job):
        return f"it is for neither main nor master, and after_merge is for the default branch; {_INSTEAD}"
    if key := next((key for key in _PATH_FILTERS if job[key]), None):
        return f"it has {key}, and after_merge runs a job whatever changed; {_INSTEAD}"
    if job["always_run"] and not job["always_run"].flag():
        return f"it has always_run: false, and after_merge runs a job after each merge; {_INSTEAD}"
    return None


def _default_branches(job: Node) -> set[str]:
    def among(key: str) -> set[str]:
        searches = [regex.compiled(each).search for each in job[key].expressions()]
        return {name for name in _USUAL_DEFAULT_BRANCHES if any(search(name) for search in searches)}

    return (among("branches") if job["branches"] else set(_USUAL_DEFAULT_BRANCHES)) - among("skip_branches")


def _branches(job: Job) -> bool:
    keys = [key for key in ("branches", "skip_branches") if job.node[key]]
    job.when |= {key: [as_whole_name(each) for each in job.node[key].expressions()] for key in keys}
    return bool(keys)


def _paths(job: Job, paths: Node) -> None:
    key = paths.key.lower()
    if globs := as_globs(paths.expression()):
        job.when[key] = globs
    else:
        job.leave(paths, f"no path patterns equal its {key}, so it always runs; write the key as in .gitignore")
