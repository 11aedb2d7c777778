"""Runs a loop on all ranks of a distributed run, which step in lockstep and so must agree on when to stop."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from pacegate_bench.position import Step
from pacegate_bench.timing import Timer


def in_rounds(timer: Timer, group: Any, count: int | None, seconds: float) -> Iterator[Step]:
    """Time all ranks, in rounds of an agreed length. `timer` ends with their total work and the slowest one's time."""
    group.gather(0)  # so that all start together
    done, length = 0, count or 1
    while length > 0:
        yield from timer.timed(length)
        done += length
        timer.seconds = max(group.gather(timer.seconds))
        # The first steps are a poor estimate of speed, so a round is at most ten times all earlier ones.
        length = 0 if count else min(math.ceil(done * (seconds / timer.seconds - 1)), 10 * done)
    timer.work = sum(group.gather(timer.work))
