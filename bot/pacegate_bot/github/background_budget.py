"""Paces background work (polls, sweeps and routine reconciles), so that it leaves rate limit for commands.

Half of the hourly limit is reserved at the start of the hour, falling evenly to a tenth at its end. Background work
waits while less than that remains. The figures come from GitHub's headers, so they cover every worker's requests.
"""

from datetime import UTC, datetime, timedelta
from threading import Lock

from pacegate_bot.github.transport import Response
from pacegate_bot.model.clock import Clock

REST, GRAPHQL = "core", "graphql"

_RESERVED_AT_START, _RESERVED_AT_END = 0.5, 0.1
_HOUR = timedelta(hours=1)


class BackgroundBudget:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = Lock()
        self._paused_until: dict[tuple[int | None, str], datetime] = {}

    def note(self, installation_id: int | None, response: Response) -> None:
        """Updates the budget from a response. An Enterprise Server without rate limits sends no such headers."""
        headers = response.headers
        if (resource := headers.get("x-ratelimit-resource", "")) not in (REST, GRAPHQL):
            return
        limit, remaining, reset = (int(headers[f"x-ratelimit-{name}"]) for name in ("limit", "remaining", "reset"))
        time_left = datetime.fromtimestamp(reset, UTC) - response.date
        lasts_for = _HOUR * max(0, remaining / limit - _RESERVED_AT_END) / (_RESERVED_AT_START - _RESERVED_AT_END)
        with self._lock:
            self._paused_until[installation_id, resource] = self._clock() + time_left - lasts_for

    def over_budget(self, resource: str) -> set[int | None]:
        """Returns the installations whose background work must wait."""
        now = self._clock()
        with self._lock:
            return {which for (which, of), until in self._paused_until.items() if of == resource and until > now}
