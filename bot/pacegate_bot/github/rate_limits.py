"""Tracks each installation's rate limits from response headers, so that monitoring them costs no request."""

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
        self._updates: dict[tuple[int, str], RateLimit] = {}

    def follow(self, token: str, installation_id: int) -> None:
        """Attributes `token` to an installation, replacing its earlier token."""
        with self._lock:
            others = {known: owner for known, owner in self._installations.items() if owner != installation_id}
            self._installations = others | {token: installation_id}

    def installation_of(self, token: str) -> int | None:
        return self._installations.get(token)

    def note(self, token: str, headers: Mapping[str, str], date: datetime) -> None:
        """Records a response's rate-limit headers. `date` is the response's time on GitHub's clock."""
        figures = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
        if (installation_id := self._installations.get(token)) is None or not all(map(str.isdecimal, figures)):
            return  # Enterprise Server may have no limits
        size, remaining, reset = map(int, figures)
        resource, now = headers.get("x-ratelimit-resource", "core"), self._clock()
        resets_at = now + (datetime.fromtimestamp(reset, UTC) - date)
        limit = RateLimit(installation_id, resource, size, remaining, resets_at, now)
        with self._lock:
            self._updates[installation_id, resource] = limit

    def take_updates(self) -> list[RateLimit]:
        with self._lock:
            updates, self._updates = self._updates, {}
        return list(updates.values())
