"""A thread-safe cache that keeps GitHub's responses for five minutes."""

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
        cached: tuple[Answer] | None = None if bypass_cache else self.peek(key)
        if cached is None:
            cached = (read(),)
            self.put(key, cached[0])
        return cached[0]

    def peek(self, key: Hashable) -> tuple[Any] | None:
        """Returns the cached value in a tuple, since it may itself be None. Returns None on a miss."""
        with self._lock:
            cached: tuple[Any] | None = self._cache.get(key)
        return cached

    def put(self, key: Hashable, answer: object) -> None:
        with self._lock:
            self._cache[key] = (answer,)
