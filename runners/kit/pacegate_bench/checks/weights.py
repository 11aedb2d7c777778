"""Finds a process's torch weights, and nudges them by the size of a rounding error.

Training can amplify rounding a thousandfold within a few steps, or not at all. A base whose arithmetic is reproducible
does not show which. So before the gate blames a difference on the head, it runs the base with nudged weights, in pairs
whose timings it discards.
"""

from __future__ import annotations

import gc
import os
import sys
from typing import Any

NUDGE_VARIABLE = "PACEGATE_NUDGE"  # the seed
_CHUNK = 2**22  # elements


def instances(kind: type) -> list[Any]:
    """Return the live objects of a class. Each refers to its own class, which the garbage collector can search for."""
    kinds = [kind]
    for each in kinds:
        kinds.extend(type.__subclasses__(each))
    return [each for each in gc.get_referrers(*kinds) if type(each) in kinds]


def live_weights(torch: Any) -> list[Any]:
    found = instances(torch.nn.Parameter)
    return [
        each for each in found if type(each) is torch.nn.Parameter and each.is_floating_point() and not each.is_meta
    ]


def nudge_if_asked() -> None:
    seed, torch = os.environ.get(NUDGE_VARIABLE), sys.modules.get("torch")
    if not (seed and torch):
        return
    generator = torch.Generator().manual_seed(int(seed))
    with torch.inference_mode():
        for weight in live_weights(torch):
            if weight.layout != torch.strided or weight.element_size() < 2 or not weight.numel():
                continue
            # In half precision only one element in a few dozen moves, to its neighbour.
            size = torch.finfo(weight.dtype).eps * (4 if weight.element_size() > 2 else 1 / 6)
            rows = torch.atleast_1d(weight.data)
            for chunk in rows.split(max(1, _CHUNK // rows[0].numel())):
                noise = torch.randn(chunk.shape, generator=generator, device="cpu", dtype=torch.float32)
                chunk.add_(chunk * noise.mul_(size).to(chunk.device))
