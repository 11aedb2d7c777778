"""Where a loop's thread runs, and whether it has company. While it does steps, nothing is pinned."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

_LINKS_OF_ONE_THREAD = 3  # a process's task folder has two of its own, and one for each thread


class Affinity:
    """The calling thread's place in the scheduler. Its files stay open, because it is asked in every turn."""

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
        """Whether its process has no other thread and no child."""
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
    """The C library's, which is many times quicker than /proc. It gives -1 if it cannot tell."""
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
