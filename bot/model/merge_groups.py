"""GitHub's own merge queue. Each pull request in it gets a commit, its merge group, on top of those ahead of it."""

from collections.abc import Sequence
from dataclasses import dataclass

WORK_PREFIX = "group:"


def work_ref(number: int) -> str:
    """All the groups that one pull request is ever last in are worked on under one ref, and share their evidence."""
    return f"{WORK_PREFIX}{number}"


def number_in(ref: str) -> int:
    return int(ref.removeprefix(WORK_PREFIX))


@dataclass(frozen=True)
class QueueEntry:
    """One for which GitHub has made the commit."""

    number: int
    head_sha: str  # the pull request's, now
    sha: str
    parent_sha: str  # the commit of the entry ahead, or else of the base branch


def up_to(number: int, queue: Sequence[QueueEntry]) -> list[QueueEntry]:
    """What that pull request's group holds, itself last. Empty if it has none."""
    return next((list(queue[: index + 1]) for index, each in enumerate(queue) if each.number == number), [])
