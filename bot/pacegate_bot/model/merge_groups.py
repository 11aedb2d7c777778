"""Types and keys for GitHub's own merge queue, which tests each pull request in a merge group with those ahead."""

from collections.abc import Sequence
from dataclasses import dataclass

WORK_PREFIX = "group:"
_SEPARATOR = "-given-"


def work_ref(number: int) -> str:
    """Return the work queue's ref for all groups that end in this pull request. They share benchmark samples."""
    return f"{WORK_PREFIX}{number}"


def number_in(ref: str) -> int:
    return int(ref.removeprefix(WORK_PREFIX))


def attempt_key(intent: str, conditions: str) -> str:
    """Return the effect key of one attempt to enqueue a pull request. One intent can take several attempts."""
    return f"{intent}{_SEPARATOR}{conditions}"


def intent_key(attempt: str) -> str:
    return attempt.partition(_SEPARATOR)[0]


def refusal_key(attempt: str) -> str:
    """Return the key under which GitHub's final refusal of that attempt is recorded."""
    return f"refused:{attempt}"


@dataclass(frozen=True)
class GitHubQueueEntry:
    """A pull request in GitHub's merge queue for which GitHub has made the merge group's commit."""

    number: int
    head_sha: str  # the pull request's current head
    sha: str
    parent_sha: str  # the commit of the entry ahead, or else of the base branch


def up_to(number: int, queue: Sequence[GitHubQueueEntry]) -> list[GitHubQueueEntry]:
    """Return the entries in this pull request's merge group, itself last, or none if it has no group."""
    return next((list(queue[: index + 1]) for index, each in enumerate(queue) if each.number == number), [])
