"""Reads pushes from a repository's activity log, to recover those whose webhooks were lost."""

from datetime import datetime

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.payloads import Node, account_of
from pacegate_bot.model.facts import Push

_FORBIDDEN = 403
_HEADS = "refs/heads/"


def read_pushes(remote: Remote, number: int) -> list[Push]:
    """Returns the pushes to a pull request's branch, or none if its fork is deleted or hidden from the bot."""
    head = remote.get(f"pulls/{number}").data["head"]
    if head["repo"] is None:
        return []
    return list(map(_push, _activity(remote, head["repo"]["full_name"], ref=_HEADS + head["ref"])))


def read_branch_pushes(remote: Remote) -> list[tuple[str, Push]]:
    """Returns the recent pushes to the repository's own branches, each with the branch's name."""
    activity = _activity(remote, remote.repository.full_name)
    return [(each["ref"].removeprefix(_HEADS), _push(each)) for each in activity if each["ref"].startswith(_HEADS)]


def _activity(remote: Remote, repository: str, **filters: str) -> list[Node]:
    """The newest hundred entries, newest first."""
    try:
        return list(remote.get(f"/repos/{repository}/activity", {"per_page": 100, **filters}).data)
    except Refused as refusal:
        if refusal.is_missing or refusal.status == _FORBIDDEN:
            return []
        raise


def _push(entry: Node) -> Push:
    return Push(entry["before"], entry["after"], account_of(entry["actor"]), datetime.fromisoformat(entry["timestamp"]))
