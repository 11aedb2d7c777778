"""The merge queue's data. Each pull request writes only its `QueueEntry`, and the controller only the `Queue`.

Both are stored as JSON whose keys are the field names, so renaming a field needs a migration.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import Literal

from pacegate_bot.model.fairness import rounded_position
from pacegate_bot.model.retries import Retry

Method = Literal["merge", "squash", "rebase"]

QUEUE = "queue:"  # prefix of a queue's ref in the work queue; the branch's name follows


def is_speculative(ref: str | None, batch: Sequence[str]) -> bool:
    """Whether a build is speculative, given its owner's ref. A queue's other builds are batches of two or more."""
    return ref is not None and ref.startswith(QUEUE) and len(batch) == 1


class BatchGroup(StrEnum):
    """Which pull requests may share a batch: those in the same group, except for `ALONE`."""

    TRUSTED = "insiders"
    UNTRUSTED = "strangers"
    ALONE = "nobody"


@dataclass(frozen=True)
class MergeSpec:
    """The code that results from merging these heads onto the base, in order."""

    base_sha: str
    heads: tuple[str, ...]


@dataclass(frozen=True)
class Difference:
    """The paths in which tested code differs from the candidate: in the merged tree, and in the base."""

    merged: tuple[str, ...] = ()
    base: tuple[str, ...] = ()


Drift = Mapping[MergeSpec, Difference]  # code that git cannot compare is left out


@dataclass(frozen=True)
class PassedJob:
    """A record that a job passed on some code."""

    job: str
    definition: str  # a digest of the job's configuration
    code: MergeSpec


@dataclass(frozen=True)
class QueueEntry:
    """A pull request that is ready to merge, as its reconciler describes it to the queue."""

    number: int
    head_sha: str
    since: datetime
    priority: int = 0  # the highest goes first
    company: BatchGroup = BatchGroup.ALONE  # whom it may share a batch with
    method: Method = "merge"
    jobs: tuple[str, ...] = ()  # the jobs that its candidate must pass
    proofs: tuple[PassedJob, ...] = ()  # those of them that have passed so far
    tested_on: str | None = None  # the base on which it passed them, while alone at the front
    requeues: int = 0
    patch: str = ""
    is_trusted: bool = False
    can_speculate: bool = False  # it may be built on top of unmerged pull requests, and they on top of it
    overridden: tuple[str, ...] = ()  # job names
    accepted: tuple[str, ...] = ()  # the benchmarks in which this patch's slowdown is accepted
    is_failing: bool | None = None  # a job is being retried; None until its reconcile has seen it at the front
    lacks_runner: tuple[str, ...] = ()  # the jobs that it waits for and that no online runner fits


@dataclass(frozen=True)
class BatchMember:
    number: int
    head_sha: str
    tree: str  # after merging it and the members before it


@dataclass(frozen=True)
class Batch:
    """The pull requests at the front of the queue, which are tested and merged together. Often there is only one."""

    base_sha: str
    members: tuple[BatchMember, ...]
    jobs: tuple[str, ...]
    started_at: datetime
    after_build: int = 0  # its build is the queue's first with a higher id
    offered: str | None = None  # the commit pushed for external CI
    has_passed: bool = False
    lands_at_once: bool = False
    is_first_proven: bool = False  # the first member's tree is tested, so stopping after it freezes nothing
    errors: int = 0  # since the last merge
    landed: tuple[str, ...] = ()  # the branch's tip after each member that is merged
    called_at: datetime | None = None  # the time of a merge call whose outcome is not known yet
    retry: Retry | None = None  # set after GitHub refused its merge or push
    slot: int | None = None  # this and `handed_build` come from its speculation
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
    def being_merged(self) -> tuple[BatchMember, ...]:
        """The members being merged. No other may turn green, or GitHub's auto-merge could merge it out of order."""
        if not self.has_passed:
            return ()
        return self.members if self.lands_at_once else self.members[len(self.landed) :][:1]

    @property
    def tip(self) -> str:
        return self.landed[-1] if self.landed else self.base_sha


@dataclass(frozen=True)
class Speculation:
    """A test of a queued pull request on the tree that the branch will have if those ahead of it merge."""

    number: int
    head_sha: str
    base_sha: str  # the branch's tip, or a commit that represents a future tip
    base_tree: str
    tree: str | None  # None if it conflicts with that base
    after: int | None  # the last pull request in that base
    slot: int  # numbers its refs on GitHub, which are reused
    after_build: int  # its build is the queue's first for these commits with a higher id
    jobs: tuple[str, ...] = ()  # the jobs to run
    is_trusted: bool = False  # it and every pull request in its base are trusted
    offered: str | None = None  # the commit pushed for external CI


@dataclass(frozen=True)
class Handover:
    """Transfers a speculative build to its pull request, as a build on this base."""

    build_id: int
    number: int
    base_sha: str
    ended_because: str | None = None  # if that base has not landed, its unfinished jobs are cancelled


@dataclass(frozen=True)
class Ejection:
    """Records why a pull request was removed from the queue. A push or `/requeue` clears it."""

    head_sha: str
    requeues: int
    reason: str

    def applies_to(self, head_sha: str, requeues: int) -> bool:
        return (self.head_sha, self.requeues) == (head_sha, requeues)


@dataclass(frozen=True)
class Freeze:
    """Records that the branch has an untested tree, with the issue that reports it."""

    tip: str
    title: str
    body: str
    is_attempted: bool = False  # opening the issue was tried, so look for it before trying again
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
    """The controller's stored state for one base branch."""

    line: tuple[int, ...] = ()  # the queued pull requests, in order
    trial: Batch | None = None  # the batch being tested or merged
    speculations: tuple[Speculation, ...] = ()  # those behind the batch, in order
    stranded: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # skipped: these jobs have no runner
    suspects: Mapping[int, str] = field(default_factory=dict)  # the heads being bisected, by pull request
    aside: Mapping[int, Ejection] = field(default_factory=dict)  # the ejected pull requests
    freeze: Freeze | None = None
    blocked_by: int | None = None  # the issue that freezes the branch
    blocker_label: str = "merge-blocker"
    merged_at: datetime | None = None
    outdated_tips: tuple[str, ...] = ()  # GitHub may still show one of these just after a merge
    just_merged: Mapping[int, datetime] = field(default_factory=dict)  # GitHub may show these as open until then

    def position_of(self, number: int, head_sha: str | None = None) -> Position:
        """If `head_sha` is given, a merge or a speculative build of another head does not count."""
        if (batch := self.trial) and number in batch.numbers:
            if any(each.number == number and head_sha in (None, each.head_sha) for each in batch.being_merged):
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
        place = rounded_position(self.line.index(number) + 1)
        return Position(Stage.BISECTING if number in self.suspects else Stage.WAITING, place)


@dataclass(frozen=True)
class SoloCandidate:
    """The candidate of a pull request that is alone at the front, and how it differs from what was tested before."""

    tree: str
    drift: Drift
