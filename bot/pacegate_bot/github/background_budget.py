"""How much of an hourly rate limit may go on looking for news, so that passes always have enough."""

from datetime import UTC, datetime, timedelta
from threading import Lock

from pacegate_bot.github.transport import Response
from pacegate_bot.model.clock import Clock

REST, GRAPHQL = "core", "graphql"

# The share of the limit that is kept for passes. It shrinks evenly through the hour, which sets the pace of the rest.
_KEPT_AT_FIRST, _KEPT_AT_LAST = 0.5, 0.1
_HOUR = timedelta(hours=1)


class BackgroundBudget:
    """What is left comes from GitHub's own headers, so it takes in what passes and other workers have spent."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = Lock()
        self._rests_until: dict[tuple[int | None, str], datetime] = {}

    def note(self, installation_id: int | None, response: Response) -> None:
        """An Enterprise Server may have no limit, and then tells of none."""
        headers = response.headers
        if (resource := headers.get("x-ratelimit-resource", "")) not in (REST, GRAPHQL):
            return
        limit, remaining, reset = (int(headers[f"x-ratelimit-{name}"]) for name in ("limit", "remaining", "reset"))
        time_left = datetime.fromtimestamp(reset, UTC) - response.date
        lasts_for = _HOUR * max(0, remaining / limit - _KEPT_AT_LAST) / (_KEPT_AT_FIRST - _KEPT_AT_LAST)
        with self._lock:
            self._rests_until[installation_id, resource] = self._clock() + time_left - lasts_for

    def overdrawn(self, resource: str) -> set[int | None]:
        """The installations that must wait."""
        now = self._clock()
        with self._lock:
            return {which for (which, of), until in self._rests_until.items() if of == resource and until > now}
