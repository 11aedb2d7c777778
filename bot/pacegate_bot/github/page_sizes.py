"""Remembers which queries were too heavy for GitHub, and how often their page sizes have been halved.

A failure may have been an outage, and a pull request may get lighter. So once a query has gone ten minutes without a
failure, each quick answer undoes one halving. If it then fails again, the wait before the next attempt is doubled.

GitHub also times out at random. Halving for that would mean more pages and so more such failures, until a sweep could
never finish. So a size that has just been answered quickly must fail twice in a row before it is halved.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from threading import Lock

from cachetools import LRUCache

from pacegate_bot.model.clock import Clock

_MOST_HALVINGS = 6  # from 100 to 1
_MOST_IF_UNCERTAIN = 3  # if an outage may be the cause; more would make a sweep take a request per pull request
_FIRST_WAIT, _LONGEST_WAIT = timedelta(minutes=10), timedelta(hours=8)
_QUICK_SECONDS = 2  # doubling two nested pages makes four times the work, and the limit is ten seconds


@dataclass(frozen=True)
class _Shrunk:
    halvings: int
    failed_at: datetime
    wait: timedelta = _FIRST_WAIT
    has_grown: bool = False  # since that failure


class PageSizes:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = Lock()
        self._shrunk = LRUCache[Hashable, _Shrunk](10_000)
        self._quick = LRUCache[Hashable, bool](10_000)  # whether the last answer, at the present size, was quick

    def halvings(self, query: Hashable) -> int:
        with self._lock:
            return shrunk.halvings if (shrunk := self._shrunk.get(query)) else 0

    def note_failure(self, query: Hashable, *, is_certain: bool) -> bool:
        """Returns whether another attempt may succeed. `is_certain` if GitHub said that it was too heavy."""
        with self._lock:
            if self._quick.pop(query, False):
                return True
            before = self._shrunk.get(query, _Shrunk(0, self._clock()))
            shrinks = before.halvings < (_MOST_HALVINGS if is_certain else _MOST_IF_UNCERTAIN)
            wait = min(2 * before.wait, _LONGEST_WAIT) if before.has_grown and is_certain else before.wait
            self._shrunk[query] = _Shrunk(before.halvings + shrinks, self._clock(), wait)
        return shrinks

    def note_answer(self, query: Hashable, seconds: float) -> None:
        with self._lock:
            shrunk = self._shrunk.get(query)
            if shrunk and seconds < _QUICK_SECONDS and self._clock() >= shrunk.failed_at + shrunk.wait:
                self._shrunk[query] = replace(shrunk, halvings=max(0, shrunk.halvings - 1), has_grown=True)
            self._quick[query] = seconds < _QUICK_SECONDS and self._shrunk.get(query) == shrunk
