"""What a merge queue and its pull requests say to each other. Each writes only its own part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import Literal

from pacegate_bot.model.fairness import rounded_place
from pacegate_bot.model.retries import Retry

Method = Literal["merge", "squash", "rebase"]

QUEUE = "queue:"  # before a branch's name, the ref under which its queue is worked on


def is_speculative(ref: str | None, batch: Sequence[str]) -> bool:
    """Of a build, by the ref of the work that it belongs to. A queue's other builds are batches of two or more."""
    return ref is not None and ref.startswith(QUEUE) and len(batch) == 1


class BatchGroup(StrEnum):
    """With whom a pull request may share a batch."""

    INSIDERS = "insiders"
    STRANGERS = "strangers"
    NOBODY = "nobody"


@dataclass(frozen=True)
class MergeSpec:
    """These heads, merged onto that base in this order."""

    base_sha: str
    heads: tuple[str, ...]


@dataclass(frozen=True)
class Difference:
    """The paths in which tested code differs from what is to land: once merged, and in the base."""

    merged: tuple[str, ...] = ()
    base: tuple[str, ...] = ()


Drift = Mapping[MergeSpec, Difference]  # where git can tell


@dataclass(frozen=True)
class PassedJob:
    """A job has passed on some code."""

    job: str
    definition: str  # a digest
    code: MergeSpec


@dataclass(frozen=True)
class QueueEntry:
    """A pull request that lacks nothing but its turn."""

    number: int
    head_sha: str
    since: datetime
    priority: int = 0  # the highest goes first
    company: BatchGroup = BatchGroup.NOBODY
    method: Method = "merge"
    jobs: tuple[str, ...] = ()  # that the tree which lands must have passed
    proofs: tuple[PassedJob, ...] = ()
    tested_on: str | None = None  # the base on which, having its turn alone, it has passed them
    requeues: int = 0
    patch: str = ""
    is_trusted: bool = False
    can_speculate: bool = False  # it may be tested on top of others before they land, and they on top of it
    overridden: tuple[str, ...] = ()  # jobs
    accepted: tuple[str, ...] = ()  # the benchmarks in which a slowdown of this patch is accepted
    is_failing: bool | None = None  # so that a job is on its second try; None until it has seen that it has its turn
    lacks_runner: tuple[str, ...] = ()  # the jobs that it waits for and that no online runner fits


@dataclass(frozen=True)
class BatchMember:
    number: int
    head_sha: str
    tree: str  # once it and those before it are merged


@dataclass(frozen=True)
class Batch:
    """Pull requests on their way onto the branch. A batch is built by the queue, and a lone one builds for itself."""

    base_sha: str
    members: tuple[BatchMember, ...]
    jobs: tuple[str, ...]
    started_at: datetime
    after_build: int = 0  # its own build is the queue's first that is newer
    offered: str | None = None  # the commit that outside CI was given
    has_passed: bool = False
    lands_at_once: bool = False
    is_first_proven: bool = False  # by its own builds, so that stopping after it leaves a tested tree
    errors: int = 0  # since the last merge
    landed: tuple[str, ...] = ()  # the branch's tip after each member that is merged
    called_at: datetime | None = None  # of a merge whose outcome is not known yet
    retry: Retry | None = None  # of its merge or push, which GitHub has refused
    slot: int | None = None  # these two are taken over from its speculation
    handed_build: int | None = None

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(member.number for member in self.members)

    @property
    def heads(self) -> tuple[str, ...]:
        return tuple(member.head_sha for member in self.members)

    @property
    def code(self) -> MergeSpec:
        return MergeSpec(self.base_sha, self.heads)

    @property
    def tree(self) -> str:
        return self.members[-1].tree

    @property
    def now_landing(self) -> tuple[BatchMember, ...]:
        """No other member may turn green, or GitHub's auto-merge could take it out of order."""
        if not self.has_passed:
            return ()
        return self.members if self.lands_at_once else self.members[len(self.landed) :][:1]

    @property
    def tip(self) -> str:
        return self.landed[-1] if self.landed else self.base_sha


@dataclass(frozen=True)
class Speculation:
    """A pull request that is tested before its turn, on the tree that the branch will have if those ahead land."""

    number: int
    head_sha: str
    base_sha: str  # the branch's tip, or a commit that stands for a future one
    base_tree: str
    tree: str | None  # None if it conflicts with that base
    after: int | None  # the last pull request in that base
    slot: int  # names its refs on GitHub, which are used again and again
    after_build: int  # its build is the queue's first for these commits that is newer
    jobs: tuple[str, ...] = ()  # that it runs
    is_trusted: bool = False  # and so is all in its base
    offered: str | None = None  # the commit that outside CI was given


@dataclass(frozen=True)
class Handover:
    """A speculative build becomes its pull request's own, as a build on this base."""

    build_id: int
    number: int
    base_sha: str
    ended_because: str | None = None  # if that base has not landed, its unfinished jobs are cancelled


@dataclass(frozen=True)
class Ejection:
    """It holds until a push or a /requeue."""

    head_sha: str
    requeues: int
    reason: str

    def holds(self, head_sha: str, requeues: int) -> bool:
        return (self.head_sha, self.requeues) == (head_sha, requeues)


@dataclass(frozen=True)
class Freeze:
    """The branch has a tree that was not tested."""

    tip: str
    title: str
    body: str
    is_attempted: bool = False  # to open its issue
    issue: int | None = None


class Stage(Enum):
    JOINING = auto()
    WAITING = auto()
    BISECTING = auto()
    NO_RUNNER = auto()
    FROZEN = auto()
    SPECULATING = auto()
    TESTING = auto()
    MERGING = auto()


@dataclass(frozen=True)
class Position:
    """Where a pull request is in the queue, in as much detail as its status shows."""

    stage: Stage
    place: int = 0  # counted from 1, and rounded beyond the first few
    related: tuple[int, ...] = ()  # the rest of its batch, the pull request it is built on, or the blocking issue
    jobs: tuple[str, ...] = ()  # those that have no runner


@dataclass(frozen=True)
class Queue:
    line: tuple[int, ...] = ()
    trial: Batch | None = None
    speculations: tuple[Speculation, ...] = ()  # behind the trial, in order
    stranded: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # passed over: these jobs have no runner
    suspects: Mapping[int, str] = field(default_factory=dict)  # the heads that are left of a trial that failed
    aside: Mapping[int, Ejection] = field(default_factory=dict)
    freeze: Freeze | None = None
    blocked_by: int | None = None  # an issue
    blocker_label: str = "merge-blocker"
    merged_at: datetime | None = None
    outdated_tips: tuple[str, ...] = ()  # GitHub may go on showing one of these for a moment after a merge
    just_merged: Mapping[int, datetime] = field(default_factory=dict)  # and these as open, until that time

    def position_of(self, number: int, head_sha: str | None = None) -> Position:
        """If `head_sha` is given, a merge or a speculative build of another head does not count."""
        if (batch := self.trial) and number in batch.numbers:
            if any(each.number == number and head_sha in (None, each.head_sha) for each in batch.now_landing):
                return Position(Stage.MERGING)
            return Position(Stage.TESTING, related=tuple(each for each in batch.numbers if each != number))
        if self.blocked_by or self.freeze:
            return Position(Stage.FROZEN, related=(self.blocked_by,) if self.blocked_by else ())
        if jobs := self.stranded.get(number):
            return Position(Stage.NO_RUNNER, jobs=jobs)
        for each in self.speculations:
            if each.number == number and head_sha in (None, each.head_sha) and (each.jobs or each.offered):
                return Position(Stage.SPECULATING, related=(each.after,) if each.after else ())
        if number not in self.line:
            return Position(Stage.JOINING)
        place = rounded_place(self.line.index(number) + 1)
        return Position(Stage.BISECTING if number in self.suspects else Stage.WAITING, place)


@dataclass(frozen=True)
class QueuePosition:
    """A pull request is tried alone on the branch's tip."""

    tree: str
    drift: Drift
