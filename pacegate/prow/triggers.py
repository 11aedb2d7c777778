"""Converts the triggers of a presubmit or postsubmit, which say when it runs, and adds the job to the config."""

from pacegate.prow.globs import as_path_filter, as_whole_name
from pacegate.prow.job import Job
from pacegate.prow.node import Node
from pacegate.prow.pod import obstacles, pod
from pacegate.prow.policies import protection_levels, switch
from pacegate_runner import regex

USUAL_DEFAULT_BRANCHES = ("main", "master")  # Prow's files do not say which is the default
_PATH_FILTERS = ("run_if_changed", "skip_if_only_changed")
_INSTEAD = "leave it to Prow, or make it an Actions workflow on push"


def presubmit(job: Job, presets: list[Node]) -> None:
    node = job.node
    if reason := next(obstacles(job), None):
        job.skip(node, reason)
        return
    filters = _filters(node)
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
    elif not always_runs and not is_optional(node) and _is_required_though_manual(job):
        job.when["level"] = "L2"
        job.warn(node, "require_manually_triggered_jobs makes it required, so it runs last on every pull request")
    elif not always_runs:
        job.when["manual"] = True
    if _branches(job):
        job.warn(node, "jobs come from a pull request's base, so each of its branches needs this config")
    pod(job, presets)
    job.add_to_config()


def is_optional(job: Node) -> bool:
    """Whether Tide merges without the job. It always requires one with `run_before_merge`."""
    return any([job["optional"].flag(), job["skip_report"].flag()]) and not job["run_before_merge"].flag()


def postsubmit(job: Job, presets: list[Node], presubmits: list[Job]) -> None:
    node = job.node
    if reason := next(obstacles(job), None) or _not_after_each_merge(node):
        job.skip(node, reason)
        return
    job.when["after_merge"] = "only"
    if filters := _filters(node):
        job.warn(node, "it runs once when it is added, and from then on for the files changed since it last passed")
    for each in filters:
        _paths(job, each)
    _branches(job)
    pod(job, presets)
    job.warn(node, "it runs on the default branch alone, not on other branches or tags, and once for a burst of merges")
    for same_job in [] if filters else presubmits:  # after_merge: true runs a job whatever changed
        if same_job.name and same_job.what == job.what and _default_branches(same_job.node) & _default_branches(node):
            job.draft.put(node, ("jobs", same_job.name, "after_merge"), True)
            job.warn(node, f"it is the same job as {same_job.name}, which has after_merge in its place")
            return
    job.add_to_config()


def _not_after_each_merge(job: Node) -> str | None:
    if not _default_branches(job):
        return f"it is for neither main nor master, and after_merge is for the default branch; {_INSTEAD}"
    if job["always_run"] and not job["always_run"].flag() and not _filters(job):
        return f"it has always_run: false, and after_merge runs a job after each merge; {_INSTEAD}"
    return None


def _default_branches(job: Node) -> set[str]:
    return {name for name in USUAL_DEFAULT_BRANCHES if _runs_on(job, name)}


def _runs_on(job: Node, branch: str) -> bool:
    def is_among(key: str) -> bool:
        return any(regex.compiled(each).search(branch) for each in job[key].expressions())

    return (not job["branches"] or is_among("branches")) and not is_among("skip_branches")


def _is_required_though_manual(job: Job) -> bool:
    """Whether branch protection requires manually triggered jobs on any of the job's branches."""
    levels = protection_levels(job.draft)
    branches = [each for level in levels for each in level["branches"].fields() if _runs_on(job.node, each.key)]
    key = "require_manually_triggered_jobs"
    return switch(levels, key) is not None or any(each[key].flag() for each in branches)


def _branches(job: Job) -> bool:
    keys = [key for key in ("branches", "skip_branches") if job.node[key]]
    job.when |= {key: [as_whole_name(each) for each in job.node[key].expressions()] for key in keys}
    return bool(keys)


def _filters(job: Node) -> list[Node]:
    return [job[key] for key in _PATH_FILTERS if job[key]]


def _paths(job: Job, paths: Node) -> None:
    job.when[paths.key.lower()] = as_path_filter(paths.expression())
