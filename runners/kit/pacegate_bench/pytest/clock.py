"""A wall clock that stands still while another program has this thread's core.

The tools report the median of many short rounds, which a neighbour's time slices do not move. A total would include
them, so the time that the kernel kept the thread runnable but waiting is left out. Sleeps and I/O still count. So does
as much of that wait as the command's other threads and processes can have caused, which is their CPU time.
"""

from __future__ import annotations

import os
import resource
import time
from contextlib import suppress
from pathlib import Path


class Clock:
    """Open it, and read it, in the thread that runs the benchmark. Without Linux's /proc it is a plain wall clock."""

    # Not globals, which freezegun would replace.
    _wall = staticmethod(time.perf_counter)
    _read_clock = staticmethod(time.clock_gettime)

    def __init__(self) -> None:
        self._file: int | None = None
        self._cpu_seconds: dict[int, float] = {}  # by pid; a process that has ended keeps its last
        self._last = 0.0, 0.0, 0.0
        self._lost = 0.0

    def __enter__(self) -> Clock:
        with suppress(OSError):
            self._cpu_seconds = dict.fromkeys(_processes_of_command(), 0.0)
            self._file = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
        return self

    def __exit__(self, *error: object) -> None:
        if self._file is not None:
            os.close(self._file)

    def now(self) -> float:
        if self._file is None:
            return self._wall()
        while True:  # until no wait falls between the readings, where it would be in only some of them
            waited, wall = _run_queue_wait(self._file), self._wall()
            running = self._read_clock(time.CLOCK_THREAD_CPUTIME_ID)
            reading = waited, wall - running, self._cpu_of_command() - running
            if waited == _run_queue_wait(self._file):
                break
        wait, off_core, own_work = (reading[index] - last for index, last in enumerate(self._last))
        self._lost += max(min(wait, off_core) - max(own_work, 0), 0)
        self._last = reading
        return wall - self._lost

    def _cpu_of_command(self) -> float:
        for pid in self._cpu_seconds:
            with suppress(OSError):
                self._cpu_seconds[pid] = self._read_clock(~pid << 3 | 2)  # the id that clock_getcpuclockid gives
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(self._cpu_seconds.values()) + ended.ru_utime + ended.ru_stime


def _run_queue_wait(schedstat: int) -> float:
    return int(os.pread(schedstat, 100, 0).split()[1]) / 1e9


def _processes_of_command() -> list[int]:
    """Return this process, and its session's leader with all descendants. In a sandbox those include any daemon."""
    found = [os.getsid(0) or 1]
    for pid in found:
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            found += map(int, listing.read_bytes().split())
    return [*found, os.getpid()]
