"""Polls issues, pull requests and the default branch with ETags, so that an unchanged list costs no rate limit."""

import hashlib
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused
from pacegate_bot.model.polling import Update

# The issues list has pull requests too, but without their heads, and a review may not update them there.
LISTS = ("issues", "pulls")

_NEWEST_FIRST = {"state": "all", "sort": "updated", "direction": "desc", "per_page": 30}
_EMPTY_REPOSITORY = 409
_SWITCHED_OFF = (404, 410)

T = TypeVar("T")


@dataclass(frozen=True)
class Listing:
    updates: list[Update]
    read_at: datetime  # on GitHub's clock


class ChangePoller:
    """Keeps each list's ETag and parsed value in memory, since an ETag is valid only for the token that got it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._cached = LRUCache[tuple[int, str, int], tuple[str, Any]](50_000)

    def updated(self, remote: Remote, which: str, since: datetime) -> Listing:
        """Reads one of `LISTS`, newest first, back to at least `since`."""
        updates: list[Update] = []
        for page in itertools.count(1):
            try:
                (found, has_more), read_at = self._read(remote, which, _NEWEST_FIRST | {"page": page}, _page)
            except Refused as refusal:
                if which == "issues" or refusal.status not in _SWITCHED_OFF:
                    raise
                return Listing([], since)  # a repository can have its pull requests switched off
            updates += found
            if not (has_more and found and found[-1].at >= since):
                break
        return Listing(updates, read_at)

    def tip(self, remote: Remote) -> str | None:
        """Returns the default branch's head commit, or None if the repository is empty."""
        try:
            return self._read(remote, "commits", {"per_page": 1, "page": 1}, lambda data, _: str(data[0]["sha"]))[0]
        except Refused as refusal:
            if refusal.status != _EMPTY_REPOSITORY:
                raise
            return None

    def _read(
        self, remote: Remote, path: str, query: dict[str, Any], reduce: Callable[[Any, bool], T]
    ) -> tuple[T, datetime]:
        key = remote.repository.id, path, query["page"]
        with self._lock:
            etag, value = self._cached.get(key, ("", None))
        response = remote.get(path, query, etag)
        answer: T = value if response.is_unchanged else reduce(response.data, response.has_next_page)
        with self._lock:
            self._cached[key] = response.headers.get("etag", etag), answer
        return answer, response.date


def _page(items: list[Mapping[str, Any]], has_more: bool) -> tuple[list[Update], bool]:
    return [_update(each) for each in items], has_more


def _update(item: Mapping[str, Any]) -> Update:
    head = (item["head"]["sha"], item["base"]["ref"]) if "head" in item else None
    facts = item["updated_at"], item["state"], item.get("comments"), head
    return Update(
        number=item["number"],
        at=datetime.fromisoformat(item["updated_at"]),
        digest=hashlib.sha256(repr(facts).encode()).hexdigest()[:12],
        head=head if item["state"] == "open" else None,
        is_issue=head is None and "pull_request" not in item,
    )
