"""Runs one pass of a loop: for a few seconds by hand, in turns under a runner, or in rounds on several ranks.

A script makes one pass each time that it iterates over `steps`. Passes with the same name, such as one for each epoch,
are one loop: they share a warm-up, a budget and a metric.
"""

from __future__ import annotations

import atexit
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import ClassVar

from pacegate_bench.channel import Channel
from pacegate_bench.observing.loops import observed
from pacegate_bench.position import Step
from pacegate_bench.ranks import has_ranks, in_rounds, process_group
from pacegate_bench.timing import Timer
from pacegate_bench.totals import Total, report_all
from pacegate_bench.turns import take_turns


@dataclass(frozen=True)
class Options:
    """The arguments of `steps`."""

    name: str
    work: float
    unit: str
    sync: Callable[[], object] | None
    warmup: int
    seconds: float
    count: int | None
    workers: int | None

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise ValueError(f"count must be at least 1, not {self.count}")


class Pass:
    """One pass over a loop's `steps`. Starting it closes the one before, which the script may have left open.

    `done` is the number of steps that earlier passes have taken from `options.count` and its warm-up.
    """

    _open: ClassVar[Pass | None] = None

    def __init__(self, options: Options, done: int = 0) -> None:
        Pass.close_open()
        self.total = Total.named(options.name, options.unit)
        self.timer = self.total.timer
        self.timer.step_work, self.timer.own_sync = options.work, options.sync
        self.steps = self._run(options, done)
        self._is_whole = False
        Pass._open = self

    @classmethod
    def close_open(cls) -> None:
        if cls._open:
            cls._open.steps.close()
            cls._open = None

    def require_whole(self) -> None:
        """Raise if `steps` ran out only because another pass closed it."""
        if not self._is_whole:
            raise RuntimeError("two pacegate_bench.steps loops ran at once; run them one after the other")

    def _run(self, options: Options, done: int) -> Generator[Step, None, None]:
        timer, total, number = self.timer, self.total, self.timer.step.number
        warmup = max(options.warmup - timer.finished, 0)
        count = options.count and options.warmup + options.count - done - warmup
        group = process_group(timer)
        total.is_silent = bool(group and group.rank)
        try:
            yield from run(timer, warmup=warmup, seconds=options.seconds, count=count, workers=options.workers)
            if timer.step.number == number:  # the budget is spent, but the script's next lines may need a step
                yield from timer.untimed(1)
            self._is_whole = True
        finally:
            total.peak = max(total.peak, timer.probes.peak_mebibytes() if timer.probes else 0)
            if group and self._is_whole:
                total.peak = max(group.gather(total.peak))
            total.end_pass(is_whole=self._is_whole)


def run(
    timer: Timer, *, warmup: int = 5, seconds: float = 3, count: int | None = None, workers: int | None = None
) -> Generator[Step, None, None]:
    """Yield a pass's steps and print nothing. Afterwards `timer` has the total `work` and `seconds`."""
    yield from observed(_steps(timer, warmup, seconds, count, workers), timer, warmup, count)


def _steps(
    timer: Timer, warmup: int, seconds: float, count: int | None, workers: int | None
) -> Generator[Step, None, None]:
    # Ranks run in lockstep, so they can neither take turns nor each stop by its own clock.
    if group := process_group(timer):
        yield from timer.warm_up(warmup)
        yield from in_rounds(timer, group, count, seconds)
    elif has_ranks() and count is None:
        raise ValueError("with several ranks and no torch.distributed process group, give the loop a count")
    elif (channel := None if has_ranks() else Channel.open()) is None:
        yield from timer.warm_up(warmup)
        if count or not timer.steps or timer.seconds < seconds:
            yield from timer.timed(count, seconds - timer.seconds)
    else:
        with closing(channel):
            yield from take_turns(timer, channel, warmup, count, workers)


atexit.register(report_all)
atexit.register(Pass.close_open)  # handlers run in reverse order
