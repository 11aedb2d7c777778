"""Counts the threads and processes that prepare data in the background, and so rule out turns."""

from __future__ import annotations

import sys
import threading

# The threads of these packages draw progress bars, write logs, upload files or compile. None prepares data.
_NO_LOADERS = (
    *("tqdm", "rich", "torch._inductor", "lightning.pytorch", "pytorch_lightning", "transformers.trainer_utils"),
    *("tensorboard", "tensorboardX", "wandb", "mlflow", "comet_ml", "clearml", "neptune", "sentry_sdk"),
)


def background_workers() -> int:
    """Return the number of child processes, or else of other threads."""
    multiprocessing = sys.modules.get("multiprocessing")
    children = len(multiprocessing.active_children()) if multiprocessing else 0
    threads = set(threading.enumerate()) - _compiler_pool()
    return children or sum(map(_may_load, threads)) - 1


def declared_workers(loader: object) -> int | None:
    """Return a DataLoader's `num_workers`, even through tqdm. Between epochs, its workers are not there to count."""
    count = getattr(getattr(loader, "iterable", loader), "num_workers", None)
    return count if isinstance(count, int) and count > 0 else None


def _compiler_pool() -> set[threading.Thread]:
    """Return torch.compile's idle worker threads, which would otherwise count as data loaders."""
    try:
        pool = sys.modules["torch._inductor.async_compile"].AsyncCompile.pool
        return set(pool()._threads) if pool.cache_info().currsize else set()
    except (KeyError, AttributeError):
        return set()


def _may_load(thread: threading.Thread) -> bool:
    origin = getattr(getattr(thread, "_target", None), "__module__", type(thread).__module__)
    return not any(f"{origin}.".startswith(f"{package}.") for package in _NO_LOADERS)
