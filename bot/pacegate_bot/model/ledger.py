"""The ledger: what a snapshot cannot show. When heads appeared, which commands were given, and what the bot did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from pacegate_bot.model.builds import Build
from pacegate_bot.model.ci import SeenCheck
from pacegate_bot.model.facts import Access, Account
from pacegate_bot.model.summary import Summary
from pacegate_bot.model.waiting_on import Nudge, NudgeKind, PhaseStart, WaitingOverride


@dataclass(frozen=True)
class Revision:
    """How a head differs from the one before it."""

    merge_base: str | None  # unknown if GitHub had dropped the commits
    pushers: tuple[Account, ...] = ()  # who changed the patch; nobody, if it was only rebased
    policy_files: tuple[str, ...] = ()  # the config and OWNERS files whose part of the patch changed
    is_final: bool = True  # False while GitHub may still report who pushed
    updaters: tuple[Account, ...] = ()  # who, other than the author, pushed and kept the patch


@dataclass(frozen=True)
class Head:
    """One period in which a commit was the head. Returning to it, or a rewound base, starts a new period."""

    serial: int
    sha: str
    base_ref: str
    first_seen: datetime
    patch_since: int  # the serial of the head that this one is a mere rebase or squash of, or else its own
    revision: Revision | None = None  # known once the pull request has been reconciled while open

    @property
    def merge_base(self) -> str | None:
        return self.revision.merge_base if self.revision else None


@dataclass(frozen=True)
class CommandRecord:
    """A command that was accepted."""

    remark_key: str  # this and `remark_id` identify the comment that held it
    remark_id: int
    position: int
    command: str
    argument: str
    author: str
    access: Access
    at: datetime
    url: str
    head_serial: int | None  # the head that it was certainly given on, or else None
    job_ids: tuple[int, ...] = ()
    by_button: bool = False  # given as a review's state, which acts as this command if configured
    author_id: int | None = None
    name: str = ""  # which name of a two-way command was used, such as /unassign; older entries have none

    @property
    def order(self) -> tuple[datetime, int, int]:
        return self.at, self.remark_id, self.position


@dataclass(frozen=True)
class Post:
    """A comment, check run or status that the bot wrote. Without a digest, it is unknown whether the write landed."""

    remote_id: int | None = None
    digest: str | None = None


def post_key(key: str) -> str:
    """The key in `Ledger.posts` of the comment that a notice or an effect with this key posts."""
    return f"comment:{key}"


class LabelOwner(StrEnum):
    """Who is responsible for a label that a rule wants."""

    ADDING = "adding"
    OURS = "ours"
    THEIRS = "theirs"  # a person added it first, or has removed it


@dataclass(frozen=True)
class Ledger:
    heads: tuple[Head, ...] = ()
    entries: tuple[CommandRecord, ...] = ()
    read_remarks: frozenset[str] = frozenset()  # the version keys of the comments that have been parsed
    effect_keys: frozenset[str] = frozenset()
    droppable_keys: frozenset[str] = frozenset()  # the effects whose writes still wait, and may be dropped
    posts: Mapping[str, Post] = field(default_factory=dict)
    builds: tuple[Build, ...] = ()
    label_marks: Mapping[str, LabelOwner] = field(default_factory=dict)  # by normalized name
    quiet_since: datetime | None = None  # set while the bot waits for a person to act first
    seen_checks: tuple[SeenCheck, ...] = ()
    look_again_at: datetime | None = None  # when to reconcile again without a webhook
    watch: PhaseStart | None = None  # whom it is waiting on, and since when
    pin: WaitingOverride | None = None  # the last /turn
    nudges: Mapping[NudgeKind, Nudge] = field(default_factory=dict)
    nudges_granted: Mapping[NudgeKind, datetime] = field(default_factory=dict)
    awaits_signature: bool = False
    summary: Summary | None = None

    @property
    def head(self) -> Head:
        return self.heads[-1]

    @property
    def shas_of_this_patch(self) -> set[str]:
        """The heads since the patch last changed, on all of which one lgtm counts."""
        return {each.sha for each in self.heads if each.serial >= self.head.patch_since}

    @property
    def awaits_a_pusher(self) -> bool:
        """Whether GitHub may still report who made a recent push."""
        return any(each.revision and not each.revision.is_final for each in self.heads)

    def is_current(self, build: Build) -> bool:
        return (build.head_sha, build.base_ref) == (self.head.sha, self.head.base_ref)

    def is_for_this_patch(self, entry: CommandRecord) -> bool:
        return entry.head_serial is not None and entry.head_serial >= self.head.patch_since

    def is_for_this_commit(self, entry: CommandRecord) -> bool:
        """Whether a command was given on this head, or on the same commit before the base was rewound."""
        since = self.head
        for earlier in reversed(self.heads[:-1]):
            if (earlier.sha, earlier.base_ref) != (since.sha, since.base_ref) or earlier.merge_base == since.merge_base:
                break
            since = earlier
        return entry.head_serial is not None and entry.head_serial >= since.serial

    def history(self, *commands: str) -> list[CommandRecord]:
        """These commands in the order in which they were given, whatever order they arrived in."""
        return sorted((entry for entry in self.entries if entry.command in commands), key=lambda entry: entry.order)
