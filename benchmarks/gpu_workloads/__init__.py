"""The programs that `benchmarks.gpu` compares, at full size on a GPU and scaled down on the CPU.

The package is copied into each case's repository as `workloads`. A workload's `build()` returns its step, which takes
the amount of slowdown to add: 0 for none. The two commits differ only in that amount.
"""

import os
from collections.abc import Callable
from pathlib import Path

Step = Callable[[int], object]

AMOUNT_FILE = "amount.txt"
SHARED_MEMORY = Path("/dev/shm")
ON_GPU = os.environ.get("PACEGATE_DEVICE") == "gpu"
TORCH_DEVICE = "cuda" if ON_GPU else "cpu"


def committed_amount() -> int:
    return int(Path(AMOUNT_FILE).read_text())
