"""Inference with weights that fill 60% of the memory that the two sides share. The slowdown repeats some layers.

On the CPU that memory is /dev/shm, which `benchmarks.gpu` replaces with a small one for this workload.
"""

import os
import shutil
from tempfile import TemporaryFile

import torch
from torch import Tensor

from . import ON_GPU, SHARED_MEMORY, Step

_SHARE = 0.6
_ROWS, _WIDTH = (16, 16_384) if ON_GPU else (4, 512)
_LARGEST_SHARED_MEMORY = 2**30


def _on_gpu() -> Tensor:
    layers = int(_SHARE * torch.cuda.mem_get_info()[1]) // (2 * _WIDTH**2)
    return torch.empty(layers, _WIDTH, _WIDTH, dtype=torch.bfloat16, device="cuda")


def _in_shared_memory() -> Tensor:
    if (room := shutil.disk_usage(SHARED_MEMORY).total) > _LARGEST_SHARED_MEMORY:
        raise SystemExit(f"{SHARED_MEMORY} is the machine's own; run this workload through benchmarks.gpu")
    count = int(_SHARE * room) // (4 * _WIDTH**2) * _WIDTH**2
    with TemporaryFile(dir=SHARED_MEMORY) as file:
        try:
            os.posix_fallocate(file.fileno(), 0, 4 * count)
        except OSError as error:
            raise MemoryError(f"no room for the weights in {SHARED_MEMORY}") from error
        return torch.from_file(f"/proc/self/fd/{file.fileno()}", shared=True, size=count).view(-1, _WIDTH, _WIDTH)


def build() -> Step:
    layers = [matrix.normal_(std=_WIDTH**-0.5) for matrix in (_on_gpu() if ON_GPU else _in_shared_memory())]
    inputs = layers[0].new_empty(_ROWS, _WIDTH).normal_()

    def step(repeated_percent: int) -> Tensor:
        hidden: Tensor = inputs
        for matrix in layers + layers[: len(layers) * repeated_percent // 100]:
            hidden = (hidden @ matrix).tanh()
        return hidden

    return step
