"""Replies to /test, /retest and /cancel."""

from collections.abc import Iterable, Mapping, Sequence

from pacegate_bot.messages.markdown import code, series
from pacegate_bot.settings.builds import BuildsConfig, Trigger
from pacegate_bot.settings.jobs import JobConfig

CONFIG_BROKEN = "no job can run while the base branch's config is broken."
NO_JOBS = "the base branch's `.github/pacegate.yaml` defines no job for this branch."
NONE_APPLIES = "every job is skipped for these files. Name one to run it anyway."
NOTHING_FAILED = "no job has failed on this commit. `/test all` runs them all again."
NOTHING_TO_CANCEL = "no such job is running or waiting."
QUEUE_BUILD = "this build belongs to the merge queue. `/hold` takes the pull request out of the queue."
_WHO = "the pull request's author, a collaborator or a member of the organisation"
MAY_NOT_TEST = f"only {_WHO} can start builds."
MAY_NOT_CANCEL = f"only {_WHO} can cancel builds."

_OCCASIONS: dict[Trigger, str] = {
    "push": "On each push",
    "before_merge": "Last, before merging",
    "nightly": "Nightly, and here by command",
    "command": "By command only",
}


def menu(jobs: Mapping[str, JobConfig], builds: BuildsConfig) -> str:
    def entry(name: str, job: JobConfig) -> str:
        is_filtered = job.has_path_filter
        marks = [mark for mark in (job.level, job.optional and "optional", is_filtered and "for some files") if mark]
        return f"{code(name)} ({', '.join(marks)})" if marks else code(name)

    groups = {
        words: [entry(name, job) for name, job in jobs.items() if job.trigger(builds) == occasion]
        for occasion, words in _OCCASIONS.items()
    }
    lines = [f"  - {words}: {series(entries, limit=100)}" for words, entries in groups.items() if entries]
    return "\n".join(["`/test` takes `all`, levels, and these jobs.", *lines])


def unknown_jobs(words: Sequence[str], available: Sequence[str], branch: str, anywhere: Iterable[str]) -> str:
    where = f" for {code(branch)}" if any(name.lower() in words for name in anywhere) else ""
    names = series(map(code, ["all", *available]), "or", limit=30)
    return f"there is no job {series(map(code, words), 'or')}{where}. Name {names}."


def cancelled_by(login: str) -> str:
    return f"{code(login)} cancelled it. `/retest` starts it again."


def already_running(names: Sequence[str]) -> str:
    return f"{series(map(code, names))} {'is' if len(names) == 1 else 'are'} already running or waiting for a runner."
