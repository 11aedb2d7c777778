"""The torch calls that a timed loop needs: sync, peak memory and ranks. Imported only if torch is."""

from __future__ import annotations

import torch
from torch import distributed


def uses_cuda() -> bool:
    return bool(torch.cuda.is_initialized())  # type: ignore[no-untyped-call]


def _used_devices() -> list[int]:
    """Return the GPUs that hold tensors. Touching any other would create a context on it."""
    count = torch.cuda.device_count() if uses_cuda() else 0
    return [index for index in range(count) if torch.cuda.memory_reserved(index)]


def sync() -> None:
    for index in _used_devices():
        torch.cuda.synchronize(index)


def forget_peak() -> None:
    for index in _used_devices():
        torch.cuda.reset_peak_memory_stats(index)


def peak_mebibytes() -> float:
    return max(map(torch.cuda.max_memory_allocated, _used_devices()), default=0) / 2**20


class Group:
    """The ranks of a distributed run."""

    def __init__(self) -> None:
        self.rank = distributed.get_rank()

    @classmethod
    def joined(cls) -> Group | None:
        return cls() if distributed.is_available() and distributed.is_initialized() else None

    def gather(self, value: float) -> list[float]:
        """Return every rank's value. It is a collective call: all ranks must make it."""
        device = "cpu"
        if "gloo" not in distributed.get_backend() and torch.cuda.is_available():
            # NCCL needs one device for each rank, and a rank may have a stray tensor on GPU 0, as from a checkpoint.
            used, current = _used_devices(), torch.cuda.current_device()
            device = f"cuda:{current if current in used or not used else used[0]}"
        values = torch.zeros(distributed.get_world_size(), dtype=torch.float64, device=device)
        values[self.rank] = value
        distributed.all_reduce(values)
        return values.tolist()
