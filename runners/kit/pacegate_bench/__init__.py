"""The library that benchmarks import to time a loop and report metrics. It needs only Python 3.9.

for _ in pacegate_bench.steps(work=128, unit="images"):
    train_step()
"""

import importlib
import os
from typing import Any

from pacegate_bench import channel, jax_queues
from pacegate_bench.checks import check
from pacegate_bench.loops import steps
from pacegate_bench.reporting import report
from pacegate_bench.torch.compiled_random import use_eager_random_if_asked

__all__ = ["check", "report", "steps"]

if channel.ADDRESS_VARIABLE in os.environ:  # the other side's process may need memory on the same GPU
    jax_queues.allocate_on_demand()
use_eager_random_if_asked()


def __getattr__(name: str) -> Any:
    """Import a trainer's callback module when it is first used, so that it needs no import line."""
    if name in ("lightning", "transformers"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
