"""GitHub's own merge queue. Each pull request in it gets a commit, its merge group, on top of those ahead of it."""

from collections.abc import Sequence
from dataclasses import dataclass

WORK_PREFIX = "group:"
_OFFER = "-given-"


def work_ref(number: int) -> str:
    """All the groups that one pull request is ever last in are worked on under one ref, and share their evidence."""
    return f"{WORK_PREFIX}{number}"


def number_in(ref: str) -> int:
    return int(ref.removeprefix(WORK_PREFIX))


def offer_key(intent: str, conditions: str) -> str:
    """Of the effect that offers a pull request to the queue. One wish to be in it can take several offers."""
    return f"{intent}{_OFFER}{conditions}"


def wish_key(offer: str) -> str:
    return offer.partition(_OFFER)[0]


def refusal_key(offer: str) -> str:
    """Of the record that GitHub has refused every attempt at that offer."""
    return f"refused:{offer}"


@dataclass(frozen=True)
class GitHubQueueEntry:
    """One for which GitHub has made the commit."""

    number: int
    head_sha: str  # the pull request's, now
    sha: str
    parent_sha: str  # the commit of the entry ahead, or else of the base branch


def up_to(number: int, queue: Sequence[GitHubQueueEntry]) -> list[GitHubQueueEntry]:
    """What that pull request's group holds, itself last. Empty if it has none."""
    return next((list(queue[: index + 1]) for index, each in enumerate(queue) if each.number == number), [])
