"""Times a benchmark's calls, and finds what share of that time they waited for a core that another program had.

The tools report the median of many short rounds, which a neighbour's time slices do not move. A total includes them,
so the runner takes that share off. This is right only for a thread that computes on its own. If it has a server, a
device or other threads work for it, their work may be what it waited for, or may have gone on meanwhile.
"""

from __future__ import annotations

import os
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_IDLE_SHARE = 0.005  # of the time; the command's other threads and processes count as idle below it


class Clock:
    """Open it, and use it, in the thread that runs the benchmark. It needs Linux's /proc to know of any wait."""

    _read_clock = staticmethod(time.clock_gettime)  # not a global, which freezegun would replace

    def __init__(self, now: Callable[[], float], *, is_wall: bool) -> None:
        self._now, self._is_wall = now, is_wall
        self._file: int | None = None
        self._cpu_seconds: dict[int, float] = {}  # by pid; a process that has ended keeps its last
        self._is_connected = False
        self._started: tuple[float, ...] = ()
        self._blocks = self._others = 0.0
        self.seconds = self.waited = 0.0

    def __enter__(self) -> Clock:
        if self._is_wall:
            with suppress(OSError):
                self._cpu_seconds = dict.fromkeys(_processes_of_command(), 0.0)
                self._is_connected = _has_socket()
                self._file = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
        return self

    def __exit__(self, *error: object) -> None:
        if self._file is not None:
            os.close(self._file)

    def start(self) -> None:
        self._started = self._read()

    def stop(self) -> None:
        seconds, wait, running, cpu, blocks = (new - self._started[index] for index, new in enumerate(self._read()))
        self.seconds += seconds
        self.waited += max(min(wait, seconds - running), 0)
        self._others += cpu - running
        self._blocks += blocks

    @property
    def waiting(self) -> float | None:
        """The share of `seconds` that was `waited`, or None unless the thread has computed on its own throughout."""
        # A server that takes the core as soon as it is sent a request can answer without the thread ever blocking.
        is_alone = not (self._is_connected or self._blocks) and self._others <= _IDLE_SHARE * self.seconds
        is_known = self._file is not None and self.waited < self.seconds
        return self.waited / self.seconds if is_alone and is_known else None

    def _read(self) -> tuple[float, ...]:
        if self._file is None:
            return self._now(), 0, 0, 0, 0
        while True:  # until no wait falls between the readings, where it would be in only some of them
            waited, wall = _run_queue_wait(self._file), self._now()
            running, cpu = self._read_clock(time.CLOCK_THREAD_CPUTIME_ID), self._cpu_of_command()
            blocks = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
            if waited == _run_queue_wait(self._file):
                return wall, waited, running, cpu, blocks

    def _cpu_of_command(self) -> float:
        for pid in self._cpu_seconds:
            with suppress(OSError):
                self._cpu_seconds[pid] = self._read_clock(~pid << 3 | 2)  # the id that clock_getcpuclockid gives
        return sum(self._cpu_seconds.values())


def _run_queue_wait(schedstat: int) -> float:
    return int(os.pread(schedstat, 100, 0).split()[1]) / 1e9


def _has_socket() -> bool:
    return any(descriptor.is_socket() for descriptor in Path("/proc/self/fd").iterdir())


def _processes_of_command() -> list[int]:
    """Return this process, and its session's leader with all descendants. In a sandbox those include any daemon."""
    found = [os.getsid(0) or 1]
    for pid in found:
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            found += map(int, listing.read_bytes().split())
    return [os.getpid(), *found]
