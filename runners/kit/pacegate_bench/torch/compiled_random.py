"""Makes code under `torch.compile` draw the random numbers that eager code does, if the runner asks.

Inductor has a generator of its own, so compiled dropout gives another result from the same seed. Its `fallback_random`
option prevents that, but is slower. So the runner asks for it only after a difference, in pairs that it does not time.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

EAGER_RANDOM_VARIABLE = "PACEGATE_EAGER_RANDOM"


def use_eager_random_if_asked() -> None:
    if EAGER_RANDOM_VARIABLE in os.environ:
        with suppress(ImportError):  # another of the command's Pythons may be the one with torch
            from torch._inductor import config

            config.fallback_random = True


def may_have_compiled_random() -> bool:
    return "torch._inductor.compile_fx" in sys.modules and not sys.modules["torch._inductor.config"].fallback_random
