"""What a poll reads, and the state that it stores for the next one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Update:
    """A pull request or issue, as a list of the recently updated shows it."""

    number: int
    at: datetime
    digest: str
    head: tuple[str, str] | None  # of an open pull request: its commit, and its base branch
    is_issue: bool


@dataclass(frozen=True)
class PollState:
    read_at: datetime  # on GitHub's clock
    seen: Mapping[str, str] = field(default_factory=dict)  # digests, by list and number
    tip: str | None = None  # of the default branch
    stirred_at: datetime | None = None  # when a poll last found a change
