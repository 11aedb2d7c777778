"""A branch that has become slower than its reference commit."""

from dataclasses import dataclass

from bot.model.builds import Build, Job


@dataclass(frozen=True)
class Creep:
    build: Build  # the newest that shows it
    job: Job
    last_good_sha: str
    first_bad_sha: str


@dataclass(frozen=True)
class Breakage:
    """The newest run of a job that fails on the branch."""

    build: Build
    job: Job
    last_good: Build | None
