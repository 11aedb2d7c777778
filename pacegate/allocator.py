"""Keeps a process with many threads from holding on to memory that it has freed."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8  # from malloc.h


def share_one_heap() -> None:
    """glibc gives threads a heap each, and each stays as large as it ever was. Python's threads take turns anyway."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
