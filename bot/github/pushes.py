"""Reads who pushed to a pull request's branch, for pushes whose webhooks did not arrive."""

from datetime import datetime

from bot.github.client import Remote
from bot.github.errors import Refused
from bot.github.payloads import account_of
from bot.model.facts import Push

_FORBIDDEN = 403


def read_pushes(remote: Remote, number: int) -> list[Push]:
    """The newest hundred, newest first. None for a fork that is deleted, or private and closed to the bot."""
    head = remote.get(f"pulls/{number}").data["head"]
    if head["repo"] is None:
        return []
    query = {"ref": f"refs/heads/{head['ref']}", "per_page": 100}
    try:
        activity = remote.get(f"/repos/{head['repo']['full_name']}/activity", query).data
    except Refused as refusal:
        if refusal.is_missing or refusal.status == _FORBIDDEN:
            return []
        raise
    return [
        Push(each["before"], each["after"], account_of(each["actor"]), datetime.fromisoformat(each["timestamp"]))
        for each in activity
    ]
