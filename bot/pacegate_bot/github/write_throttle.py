"""Keeps an installation's writes under GitHub's secondary rate limits, which no response header reports."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from pacegate_bot.github.errors import Throttled
from pacegate_bot.model.clock import Clock

_WRITES_PER_RECONCILE = 2


class _Window:
    def __init__(self, limit: int, length: timedelta) -> None:
        self.times: deque[datetime] = deque(maxlen=limit)
        self._length = length
        # Routine writes stop at half the limit, which leaves the rest for replies to people.
        self._limits = {False: limit, True: limit // 2}
        self._last_retry_at: dict[bool, datetime] = {}

    def check(self, now: datetime, is_routine: bool) -> None:
        limit = self._limits[is_routine]
        if len(self.times) >= limit and now < (free_at := self.times[-limit] + self._length):
            # Stagger the retry times, or every waiting reconcile would wake and re-read for each free slot.
            if last := self._last_retry_at.get(is_routine):
                free_at = max(free_at, last + self._length / limit * _WRITES_PER_RECONCILE)
            self._last_retry_at[is_routine] = free_at
            raise Throttled(free_at)


class WriteThrottle:
    """Sends one write at a time: at most 80 a minute, and 500 new comments an hour. Beyond that, raises `Throttled`.

    GitHub does not say which writes "create content", so all of them count towards the limit per minute.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._one_at_a_time = threading.Lock()
        self._writes = _Window(80, timedelta(minutes=1))
        self._comments = _Window(500, timedelta(hours=1))

    @contextmanager
    def slot(self, is_new_comment: bool, is_routine: bool = False) -> Iterator[None]:
        windows = [self._writes, self._comments] if is_new_comment else [self._writes]
        with self._one_at_a_time:
            now = self._clock()
            for window in windows:
                window.check(now, is_routine)
            try:
                yield
            finally:  # GitHub counts a write when it arrives, which may be just before its answer
                for window in windows:
                    window.times.append(self._clock())
