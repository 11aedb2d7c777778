"""Waits for the work that CuPy has queued on an AMD GPU, where there is no CUDA driver to ask."""

from __future__ import annotations

import sys
from typing import Any


class HipQueues:
    """All streams of CuPy's current GPU."""

    def __init__(self, runtime: Any) -> None:
        self._runtime = runtime

    @classmethod
    def find(cls) -> HipQueues | None:
        """Return the process's HIP queues, or None unless it has imported CuPy's ROCm build."""
        runtime = sys.modules.get("cupy.cuda.runtime")
        return cls(runtime) if getattr(runtime, "is_hip", False) else None

    def are_in_use(self) -> bool:
        return True

    def wait(self) -> None:
        self._runtime.deviceSynchronize()
