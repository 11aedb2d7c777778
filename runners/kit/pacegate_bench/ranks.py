"""Runs a loop on all ranks of a distributed run, which step in lockstep and so must agree on when to stop."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterator
from typing import Any

from pacegate_bench.position import Step
from pacegate_bench.timing import Timer


def has_ranks() -> bool:
    distributed = sys.modules.get("torch.distributed")  # not every launcher sets WORLD_SIZE
    if distributed and distributed.is_available() and distributed.is_initialized():
        return bool(distributed.get_world_size() > 1)
    return os.environ.get("WORLD_SIZE", "1") != "1"


def process_group(timer: Timer) -> Any:
    """Return the `Group` of several ranks, or None if there is none."""
    return timer.probes.Group.joined() if timer.probes and has_ranks() else None


def in_rounds(timer: Timer, group: Any, count: int | None, seconds: float) -> Iterator[Step]:
    """Time all ranks, in rounds of an agreed length. `timer` ends with their total work and the slowest one's time.

    If the script leaves the loop, the ranks are not asked about the last round: this one may have crashed, and the
    others would never answer. Its work then stands for that of each.
    """
    times = group.gather(timer.seconds)  # also makes all start together
    timer.seconds = max(times)
    length = count or _next_round(timer, seconds)
    while length > 0:
        before = timer.work
        try:
            yield from timer.timed(length)
        except GeneratorExit:
            timer.work = before + (timer.work - before) * len(times)
            raise
        timer.seconds = max(group.gather(timer.seconds))
        timer.work = before + sum(group.gather(timer.work - before))
        length = 0 if count else _next_round(timer, seconds)


def _next_round(timer: Timer, seconds: float) -> int:
    if not timer.steps:
        return 1
    # The first steps are a poor estimate of speed, so a round is at most ten times all earlier ones.
    return min(math.ceil(timer.steps * (seconds / timer.seconds - 1)), 10 * timer.steps)
