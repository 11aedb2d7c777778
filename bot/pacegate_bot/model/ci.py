"""External CI's results for a commit: workflow runs, check runs and statuses."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

STATUS = "status"  # the origin of every status
SHORTEST_RETENTION = timedelta(days=1)  # the least for which a repository can keep its checks and statuses


class Progress(StrEnum):
    PASSED = "passed"
    PENDING = "pending"
    MISSING = "expected"
    GATED = "awaiting approval"
    CANCELLED = "cancelled"
    FAILED = "failed"

    @property
    def is_failure(self) -> bool:
        return self in (Progress.CANCELLED, Progress.FAILED)


@dataclass(frozen=True)
class WorkflowRun:
    id: int
    origin: str  # shared by the runs of one workflow file for one kind of event
    name: str
    progress: Progress
    updated_at: datetime


@dataclass(frozen=True)
class CheckResult:
    """A check run or a status. It supersedes earlier ones of the same origin and name."""

    origin: str  # its workflow run's, or else its App, or STATUS
    name: str
    progress: Progress
    run: WorkflowRun | None = None
    is_by_an_app: bool = True
    app_id: int | None = None  # unknown for a status, and for a private App's check run


@dataclass(frozen=True)
class ExternalCI:
    reports: tuple[CheckResult, ...] = ()  # the oldest first
    runs: tuple[WorkflowRun, ...] = ()  # the oldest first
    withheld: str | None = None  # a missing permission that makes these lists incomplete
    digest: str | None = None  # a hash of the results, which is all that a sweep reads; None if unknown
    own_checks: frozenset[str] | None = None  # the names of the bot's own check runs; None if they are unknown


@dataclass(frozen=True)
class SeenCheck:
    """A check or workflow that was seen before, and so is expected again."""

    sha: str
    origin: str
    name: str
    is_workflow: bool = False
    job_of: str | None = None  # a workflow's name
    as_of: datetime | None = None  # when that workflow's run had last changed
    has_failed: bool = False
    progress: Progress | None = Progress.MISSING  # as last seen; None if it was cancelled to make way for a newer run
    run_id: int = 0  # of the workflow run that it is, or is a job of


@dataclass(frozen=True)
class CheckEvent:
    """A webhook's report that a check, a status or a workflow run has changed."""

    sha: str
    signed_by: str | None = None  # its creator's login, set only if the check may be the bot's own
