"""Keeps the output of processes that run at once apart in the job's log."""

import threading
from collections.abc import Callable

from pacegate_runner.workspace.process import OUTPUT_LIMIT, Watchdog


class PairLog:
    """The first side's output is logged as it comes. A side that starts meanwhile follows once the first has ended."""

    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        self._lock = threading.Lock()  # each process has a thread that reads its output
        self._shown: str | None = None
        self._held: dict[str, list[str]] = {}
        self._held_length = 0

    def begin(self, side: str) -> Callable[[str], None]:
        """Returns where the side's output goes."""
        with self._lock:
            self._held[side] = []
            if self._shown is None:
                self._show(side)
        return lambda text: self._write(side, text)

    def end(self, side: str) -> None:
        """Once all its output has been written."""
        with self._lock:
            if self._shown == side:
                self._shown = None
                if self._held:
                    self._show(next(iter(self._held)))

    def _write(self, side: str, text: str) -> None:
        with self._lock:
            if side not in self._held:
                self._watchdog.log(text)
            elif self._held_length <= OUTPUT_LIMIT:  # beyond that the job fails
                self._held[side].append(text)
                self._held_length += len(text)

    def _show(self, side: str) -> None:
        self._shown = side
        self._watchdog.say(f"On the {side}:")
        for text in self._held.pop(side):
            self._watchdog.log(text)
