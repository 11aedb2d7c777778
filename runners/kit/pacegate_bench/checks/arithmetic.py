"""Finds the precision that a process computes in, which may be lower than a checked value's own dtype.

A loss is float32, or a Python float, even if it came from bfloat16 weights, autocast or TF32. Nothing in the value says
so, so this looks at the process: at its live weights and its settings once, and at autocast until its first use.
"""

from __future__ import annotations

import sys
from functools import cached_property
from typing import Any

from pacegate_bench.checks.weights import instances, live_weights

_LOW_PRECISIONS = ("bfloat16", "float16", "tfloat32")  # the lowest first


class Arithmetic:
    def __init__(self) -> None:
        self.has_weights = False
        self._found: set[str] = set()
        self._has_looked = False
        self._unwatched: Any = None  # autocast's own `__enter__`, while it is replaced

    @cached_property
    def trains(self) -> bool:
        """Whether a torch optimizer exists, so that rounding in one step affects the later ones."""
        return self.has_weights and bool(instances(sys.modules["torch"].optim.Optimizer))

    def lowest_precision(self) -> str | None:
        if not self._has_looked:
            self._has_looked = True
            if torch := sys.modules.get("torch"):
                self._look_at_torch(torch)
                self._watch_autocast(torch)
            bridge = sys.modules.get("jax._src.xla_bridge")
            if bridge and bridge.backends_are_initialized():
                self._look_at_jax(sys.modules["jax"])
        return next((each for each in _LOW_PRECISIONS if each in self._found), None)

    def close(self) -> None:
        if self._unwatched:
            sys.modules["torch"].autocast.__enter__, self._unwatched = self._unwatched, None

    def _look_at_torch(self, torch: Any) -> None:
        weights = live_weights(torch)
        self.has_weights = bool(weights)
        self._found |= {str(each.dtype).removeprefix("torch.") for each in weights}
        if torch.cuda.is_initialized() and torch.cuda.get_device_capability()[0] >= 8:
            convolves = any(each.is_cuda and each.dim() > 2 for each in weights)
            if _allows_tf32(torch.backends.cuda.matmul) or (convolves and _allows_tf32(torch.backends.cudnn)):
                self._found.add("tfloat32")
        for device in ("cpu", "cuda") if hasattr(torch, "get_autocast_dtype") else ():
            if torch.is_autocast_enabled(device):
                self._found.add(str(torch.get_autocast_dtype(device)).removeprefix("torch."))

    def _watch_autocast(self, torch: Any) -> None:
        """Note the next use of autocast. The wrapper then removes itself, so it costs the timed steps nothing."""
        enter = self._unwatched = torch.autocast.__enter__

        def watched(context: Any) -> Any:
            if not torch.compiler.is_compiling() and getattr(context, "_enabled", False):
                self._found.add(str(context.fast_dtype).removeprefix("torch."))
                self.close()
            return enter(context)

        torch.autocast.__enter__ = watched

    def _look_at_jax(self, jax: Any) -> None:
        self._found |= {str(each.dtype) for each in jax.live_arrays()}
        if jax.config.jax_default_matmul_precision not in ("float32", "highest"):
            self._found.add({"gpu": "tfloat32", "tpu": "bfloat16"}.get(jax.default_backend(), "float32"))


def _allows_tf32(backend: Any) -> bool:
    try:
        return bool(backend.allow_tf32)
    except RuntimeError:  # torch 2.9 refuses the question once its newer `fp32_precision` has been set
        return bool(getattr(backend, "conv", backend).fp32_precision == "tf32")
