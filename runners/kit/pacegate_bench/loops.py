"""A benchmark's loop: it runs for a few seconds by hand, in turns under a runner, and in rounds on several ranks."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing

from pacegate_bench.channel import Channel
from pacegate_bench.observing.loops import Steps, observed
from pacegate_bench.position import Step
from pacegate_bench.ranks import in_rounds
from pacegate_bench.reporting import report
from pacegate_bench.timing import Timer
from pacegate_bench.turns import take_turns

DEFAULT_NAME = "throughput"


def steps(
    name: str = DEFAULT_NAME,
    *,
    work: float = 1,
    unit: str = "steps",
    sync: Callable[[], object] | None = None,
    warmup: int = 5,
    seconds: float = 3,
    count: int | None = None,
    workers: int | None = None,
) -> Iterator[Step]:
    """Yield steps, then report total work over total time, excluding the warm-up.

    `work` is how many `unit` one step does. `sync` replaces the default wait for queued JAX and CUDA work.
    Run by hand, the loop lasts `seconds`; a runner chooses the length itself; `count` fixes the timed steps for both.
    `workers` is the number of background data loaders; by default, the process's children or its other threads.
    Under torchrun, every rank runs the loop, and rank 0 reports the work of all over the time of the slowest.
    """
    timer = Timer(name, work, sync)
    yield from run(timer, warmup=warmup, seconds=seconds, count=count, workers=workers)
    _report(timer, unit)


def run(
    timer: Timer, *, warmup: int = 5, seconds: float = 3, count: int | None = None, workers: int | None = None
) -> Iterator[Step]:
    """Yield a loop's steps and print nothing. Afterwards `timer` has the total `work` and `seconds`."""
    if count is not None and count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    yield from observed(_run(timer, warmup, seconds, count, workers), timer, warmup, count)


def _run(timer: Timer, warmup: int, seconds: float, count: int | None, workers: int | None) -> Steps:
    # Ranks run in lockstep, so they can neither take turns nor each stop by its own clock.
    has_ranks = os.environ.get("WORLD_SIZE", "1") != "1"
    if group := has_ranks and timer.probes and timer.probes.Group.joined():
        yield from timer.warm_up(warmup)
        yield from in_rounds(timer, group, count, seconds)
    elif has_ranks and count is None:
        raise ValueError("with several ranks and no torch.distributed process group, give the loop a count")
    elif (channel := None if has_ranks else Channel.open()) is None:
        yield from timer.warm_up(warmup)
        yield from timer.timed(count, seconds)
    else:
        with closing(channel):
            yield from take_turns(timer, channel, warmup, count, workers)


def _report(timer: Timer, unit: str) -> None:
    peak = timer.probes.peak_mebibytes() if timer.probes else 0
    if group := os.environ.get("WORLD_SIZE", "1") != "1" and timer.probes and timer.probes.Group.joined():
        peak = max(group.gather(peak))
        if group.rank:
            return
    report(timer.name, timer.work / timer.seconds, unit=f"{unit}/s", better="higher")
    if timer.probes and timer.probes.uses_cuda():
        prefix = "" if timer.name == DEFAULT_NAME else f"{timer.name}_"
        report(f"{prefix}peak_gpu_memory", peak, unit="MiB", better="lower")
