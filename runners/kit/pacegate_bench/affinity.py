"""CPU affinity of a loop's thread, so that both sides run on the same core. Steps always run unpinned."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

_LINKS_OF_ONE_THREAD = 3  # /proc/PID/task has two links of its own, and one for each thread


class Affinity:
    """Reads and sets where the calling thread runs. Its /proc files stay open, because they are read in every turn."""

    def __init__(self) -> None:
        self._files = {name: _open(f"/proc/thread-self/{name}") for name in ("children", "..")}
        self._allowed: set[int] = set()
        self._getcpu = _getcpu()

    def close(self) -> None:
        for descriptor in self._files.values():
            if descriptor >= 0:
                os.close(descriptor)

    def core(self) -> int:
        return int(self._getcpu())

    def is_alone(self) -> bool:
        """Whether the process has no other thread and no child."""
        try:
            is_one_thread = os.fstat(self._files[".."]).st_nlink == _LINKS_OF_ONE_THREAD
            return is_one_thread and not os.pread(self._files["children"], 1, 0)
        except OSError:
            return False

    def pin(self, core: int | None) -> None:
        with contextlib.suppress(OSError):
            self._allowed = self._allowed or os.sched_getaffinity(0)
            if core is not None and core in self._allowed:
                os.sched_setaffinity(0, {core})

    def unpin(self) -> None:
        if self._allowed:
            os.sched_setaffinity(0, self._allowed)
            self._allowed = set()


def _getcpu() -> Callable[[], int]:
    """Return libc's sched_getcpu, which is far quicker than /proc. Without it, the core is always -1."""
    try:
        import ctypes

        return ctypes.PyDLL(None).sched_getcpu
    except (ImportError, OSError, AttributeError):
        return lambda: -1


def _open(path: str) -> int:
    try:
        return os.open(path, os.O_RDONLY)
    except OSError:
        return -1
