"""Things that happen once. They are stored with the command that caused them, then carried out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pacegate_bot.model.builds import Commits
from pacegate_bot.model.cla import Agreement, Signer
from pacegate_runner.protocol import Input, JobSpec


@dataclass(frozen=True, kw_only=True)
class Lapsable:
    """While a write waits for GitHub to answer, trust can be withdrawn, and a silent author can speak."""

    lapses: bool = False  # it is dropped unless its rule goes on wanting it until it is made


@dataclass(frozen=True)
class Comment(Lapsable):
    body: str
    kind: Literal["comment"] = "comment"


@dataclass(frozen=True)
class Relabel:
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    kind: Literal["relabel"] = "relabel"


@dataclass(frozen=True)
class Reassign:
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    reports_refusal: bool = True
    kind: Literal["reassign"] = "reassign"


@dataclass(frozen=True)
class RequestReviews:
    """From people, and from teams as org/slug."""

    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    reports_refusal: bool = True
    kind: Literal["request-reviews"] = "request-reviews"


@dataclass(frozen=True)
class Amend(Lapsable):
    """Changes the fields that are given."""

    is_open: bool | None = None
    not_planned: bool = False
    title: str | None = None
    body: str | None = None
    milestone: int | None = None  # 0 clears it
    confirmation: str | None = None  # posted once it is done
    kind: Literal["amend"] = "amend"


@dataclass(frozen=True)
class RunToStart:
    id: int
    name: str
    has_failed_jobs: bool


@dataclass(frozen=True)
class StartWorkflows(Lapsable):
    """Runs of GitHub Actions that waited for approval, or had failed, at `seen_at`."""

    runs: tuple[RunToStart, ...]
    sha: str
    fork_owner: str | None
    seen_at: datetime
    only_waiting: bool  # it releases them, and reruns none
    kind: Literal["start-workflows"] = "start-workflows"


@dataclass(frozen=True)
class Fold:
    """Hides one of the bot's own comments as outdated."""

    comment_key: str
    kind: Literal["fold"] = "fold"


@dataclass(frozen=True)
class PromiseBackports:
    """Acknowledges a request from before the merge, and says which of its branches do not exist."""

    branches: tuple[str, ...]
    asked_by: str
    kind: Literal["promise-backports"] = "promise-backports"


@dataclass(frozen=True)
class Backport:
    """Opens a pull request that brings a merged one to `branch`."""

    branch: str
    asked_by: str
    at: datetime  # when it fell due, on GitHub's clock
    merge_commit: str
    release_note: str
    kind: Literal["backport"] = "backport"


@dataclass(frozen=True)
class SetQueued:
    """In GitHub's own merge queue."""

    is_queued: bool
    node_id: str
    head_sha: str
    kind: Literal["set-queued"] = "set-queued"


@dataclass(frozen=True)
class RunJobs:
    commits: Commits
    specs: tuple[JobSpec, ...]
    author: str = ""  # whose turn on the runners they use up
    build_id: int | None = None  # to join, instead of making a new one


@dataclass(frozen=True)
class Unblock:
    job_id: int
    inputs: tuple[Input, ...]


@dataclass(frozen=True)
class Skip:
    job_id: int
    for_want_of: str


@dataclass(frozen=True)
class CancelBuild:
    build_id: int
    because: str
    job_ids: tuple[int, ...] | None = None  # None for all


@dataclass(frozen=True)
class Sign:
    agreement: Agreement
    signer: Signer


Write = (
    Comment
    | Relabel
    | Reassign
    | RequestReviews
    | Amend
    | StartWorkflows
    | Fold
    | PromiseBackports
    | Backport
    | SetQueued
)
BuildChange = RunJobs | Unblock | Skip | CancelBuild
Effect = Write | BuildChange | Sign
