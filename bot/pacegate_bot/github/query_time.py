"""Counts the time that each installation's GraphQL queries take, so that background work can leave enough for commands.

GitHub allows 60 s of CPU time a minute. No header tells what is left, and its advice is to go by response times.
"""

from collections import defaultdict, deque
from datetime import datetime, timedelta
from threading import Lock

from pacegate_bot.model.clock import Clock

# Each kind of work waits once all queries together took this many seconds in the last minute. Sweeps get more, or a
# backlog of routine reconciles would keep them from finding the commands whose webhooks were lost.
FOR_ROUTINE_RECONCILES, FOR_SWEEPS = 20, 30

_WINDOW = timedelta(minutes=1)


class QueryTime:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = Lock()
        self._spent: dict[int, deque[tuple[datetime, float]]] = defaultdict(deque)

    def note(self, installation_id: int, seconds: float) -> None:
        with self._lock:
            self._forget_old()
            self._spent[installation_id].append((self._clock(), seconds))

    def over(self, budget: float) -> set[int | None]:
        """Returns the installations whose queries took `budget` seconds in the last minute; 0 is a personal token."""
        with self._lock:
            self._forget_old()
            return {which for which, spent in self._spent.items() if sum(seconds for _, seconds in spent) >= budget}

    def _forget_old(self) -> None:
        start = self._clock() - _WINDOW
        for spent in self._spent.values():
            while spent and spent[0][0] <= start:
                spent.popleft()
