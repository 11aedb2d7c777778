"""What a snapshot cannot tell: when heads appeared, which commands were given, and what the bot did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from bot.model.builds import Build
from bot.model.facts import Access


@dataclass(frozen=True)
class Head:
    """One stay of a commit at the tip of a pull request. Returning to a commit starts a new stay."""

    serial: int
    sha: str
    base_ref: str
    first_seen: datetime


@dataclass(frozen=True)
class Entry:
    """A command that was accepted."""

    remark_key: str
    remark_id: int
    position: int
    command: str
    argument: str
    author: str
    access: Access
    at: datetime
    url: str
    head_serial: int | None  # None unless it was surely given while that head was in view
    job_ids: tuple[int, ...] = ()

    @property
    def order(self) -> tuple[datetime, int, int]:
        return self.at, self.remark_id, self.position


@dataclass(frozen=True)
class Post:
    """A comment, check run or status that the bot wrote. Without a digest, it is unknown whether the write landed."""

    remote_id: int | None = None
    digest: str | None = None


@dataclass(frozen=True)
class Ledger:
    heads: tuple[Head, ...] = ()
    entries: tuple[Entry, ...] = ()
    read_remarks: frozenset[str] = frozenset()
    effect_keys: frozenset[str] = frozenset()
    posts: Mapping[str, Post] = field(default_factory=dict)
    builds: tuple[Build, ...] = ()

    @property
    def head(self) -> Head:
        return self.heads[-1]

    def is_current(self, build: Build) -> bool:
        return (build.head_sha, build.base_ref) == (self.head.sha, self.head.base_ref)

    def history(self, *commands: str) -> list[Entry]:
        """These commands in the order in which they were given, whatever order they arrived in."""
        return sorted((entry for entry in self.entries if entry.command in commands), key=lambda entry: entry.order)
