"""Answers from GitHub that are kept for five minutes."""

from collections.abc import Callable, Hashable
from datetime import timedelta
from threading import Lock
from typing import Any, TypeVar

from cachetools import TTLCache

from pacegate_bot.model.clock import Clock

_LIFETIME = timedelta(minutes=5)

Answer = TypeVar("Answer")


class ResponseCache:
    def __init__(self, clock: Clock) -> None:
        self._lock = Lock()
        self._cache = TTLCache[Hashable, Any](10_000, _LIFETIME.total_seconds(), timer=lambda: clock().timestamp())

    def get(self, key: Hashable, read: Callable[[], Answer], *, bypass_cache: bool = False) -> Answer:
        kept: tuple[Answer] | None = None if bypass_cache else self.peek(key)
        if kept is None:
            kept = (read(),)
            self.put(key, kept[0])
        return kept[0]

    def peek(self, key: Hashable) -> tuple[Any] | None:
        """The answer in a tuple, since it may itself be None."""
        with self._lock:
            kept: tuple[Any] | None = self._cache.get(key)
        return kept

    def put(self, key: Hashable, answer: object) -> None:
        with self._lock:
            self._cache[key] = (answer,)
