"""Which CPU core this thread is on. Nothing is pinned: the scheduler stays free to move it."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

_PROCESSOR_FIELD = 36  # in /proc's stat, counted from the field after the name


def current() -> int | None:
    with contextlib.suppress(OSError, IndexError, ValueError):
        return int(Path("/proc/thread-self/stat").read_bytes().rpartition(b") ")[2].split()[_PROCESSOR_FIELD])
    return None


def move_to(core: int | None) -> None:
    with contextlib.suppress(OSError):
        if core is not None and core in (allowed := os.sched_getaffinity(0)):
            os.sched_setaffinity(0, {core})
            os.sched_setaffinity(0, allowed)
