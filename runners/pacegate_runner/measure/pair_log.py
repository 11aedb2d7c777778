"""Keeps the output of two concurrent processes apart in the job's log."""

import threading
from collections.abc import Callable

from pacegate_runner.workspace.process import OUTPUT_LIMIT, Watchdog


class PairLog:
    """Streams the first side's output, and buffers the other's until the first has ended."""

    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        self._lock = threading.Lock()  # each process has a thread that reads its output
        self._shown: str | None = None
        self._buffered: dict[str, list[str]] = {}
        self._buffered_length = 0

    def begin(self, side: str) -> Callable[[str], None]:
        """Return the function that takes this side's output."""
        with self._lock:
            self._buffered[side] = []
            if self._shown is None:
                self._show(side)
        return lambda text: self._write(side, text)

    def end(self, side: str) -> None:
        """Mark the end of a side's output. If that side was being shown, start showing the buffered one."""
        with self._lock:
            if self._shown == side:
                self._shown = None
                if self._buffered:
                    self._show(next(iter(self._buffered)))

    def _write(self, side: str, text: str) -> None:
        with self._lock:
            if side not in self._buffered:
                self._watchdog.log(text)
            elif self._buffered_length <= OUTPUT_LIMIT:  # beyond that the job fails
                self._buffered[side].append(text)
                self._buffered_length += len(text)

    def _show(self, side: str) -> None:
        self._shown = side
        self._watchdog.say(f"On the {side}:")
        for text in self._buffered.pop(side):
            self._watchdog.log(text)
