"""Counts the threads and processes that prepare data in the background, and so rule out turns."""

from __future__ import annotations

import sys
import threading

_NO_LOADERS = ("tqdm", "torch._inductor")  # their threads are not data loaders


def background_workers() -> int:
    """Return the number of child processes, or else of other threads."""
    multiprocessing = sys.modules.get("multiprocessing")
    children = len(multiprocessing.active_children()) if multiprocessing else 0
    threads = set(threading.enumerate()) - _compiler_pool()
    return children or sum(not _origin(thread).startswith(_NO_LOADERS) for thread in threads) - 1


def _compiler_pool() -> set[threading.Thread]:
    """Return torch.compile's idle worker threads, which would otherwise count as data loaders."""
    try:
        pool = sys.modules["torch._inductor.async_compile"].AsyncCompile.pool
        return set(pool()._threads) if pool.cache_info().currsize else set()
    except (KeyError, AttributeError):
        return set()


def _origin(thread: threading.Thread) -> str:
    return str(getattr(getattr(thread, "_target", None), "__module__", type(thread).__module__))
