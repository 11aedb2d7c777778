"""Collects the rate limits that GitHub's answers name, so that watching them costs no request."""

import threading
from collections.abc import Mapping
from datetime import UTC, datetime

from pacegate_bot.model.clock import Clock
from pacegate_bot.model.rate_limits import RateLimit


class RateLimitWatch:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._installations: dict[str, int] = {}  # by token
        self._news: dict[tuple[int, str], RateLimit] = {}

    def follow(self, token: str, installation_id: int) -> None:
        """Instead of that installation's earlier token."""
        with self._lock:
            others = {known: owner for known, owner in self._installations.items() if owner != installation_id}
            self._installations = others | {token: installation_id}

    def installation_of(self, token: str) -> int | None:
        return self._installations.get(token)

    def note(self, token: str, headers: Mapping[str, str], date: datetime) -> None:
        """`date` is the answer's, on GitHub's clock."""
        figures = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
        if (installation_id := self._installations.get(token)) is None or not all(map(str.isdecimal, figures)):
            return  # Enterprise Server may have no limits
        size, remaining, reset = map(int, figures)
        resource, now = headers.get("x-ratelimit-resource", "core"), self._clock()
        resets_at = now + (datetime.fromtimestamp(reset, UTC) - date)
        with self._lock:
            self._news[installation_id, resource] = RateLimit(
                installation_id, resource, size, remaining, resets_at, now
            )

    def take_news(self) -> list[RateLimit]:
        with self._lock:
            news, self._news = self._news, {}
        return list(news.values())
