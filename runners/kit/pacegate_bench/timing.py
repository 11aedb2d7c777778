"""Runs a loop's steps against the clock, and waits for their queued work before stopping it."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

from pacegate_bench.checks.weights import nudge_if_asked
from pacegate_bench.hip_queues import HipQueues
from pacegate_bench.jax_queues import JaxQueues
from pacegate_bench.position import Step, position

_STEPS_BEFORE_A_SYNC = 10  # more frequent waits would hide the cost of a sync that the head adds


class Timer:
    """Yields the steps of one loop, and adds up the `steps`, `work` and `seconds` of the timed ones.

    A step is finished when the next is asked for. If the script stops asking, the step in progress and all time since
    the last finished one are dropped. Where steps queue work on a device, only a sync shows that they are finished, so
    the steps since the last sync are dropped too. To keep those few, the timer also syncs each time that the timed
    steps double, and at the step where the script stopped the time before.
    """

    def __init__(self, name: str, work: float, sync: Callable[[], object] | None) -> None:
        self.name = name
        self.step_work = work
        self.own_sync = sync
        self.step = Step(-1, work)
        self.steps = 0
        self.work = self.seconds = 0.0
        self.finished = 0  # steps, timed or not
        self.paused_seconds = 0.0
        self.waiting: float | None = None  # the share of a pytest benchmark's time that a neighbour had its core
        self.passes = 0  # begun so far
        self._is_timed = False
        self._new_steps, self._new_work = 0, 0.0  # finished, and not yet in the totals
        self._started = self._finished_at = self._paused_at = 0.0
        self._first_number = 0  # of the current pass
        self._pass_steps = 0  # how many the script finished in the last pass that it left
        position.begin_loop(self.step)
        nudge_if_asked()
        self._jax: JaxQueues | None = None
        self._cuda: Any = None
        self.probes: Any = None
        if "torch" in sys.modules:
            from pacegate_bench.torch import probes

            self.probes = probes

    @property
    def is_asynchronous(self) -> bool:
        is_queued = any(queues and queues.are_in_use() for queues in (self._jax, self._cuda))
        return self.own_sync is not None or is_queued or bool(self.probes and self.probes.uses_cuda())

    def finish_preparing(self) -> None:
        """Wait for work queued before the loop. A custom `sync` is not called, since it may need a step to have run."""
        if not self.own_sync:
            self._wait_for_queues()

    def warm_up(self, count: int) -> Iterator[Step]:
        """Begin a pass with `count` untimed steps."""
        position.begin_loop(self.step)
        self.passes += 1
        self._first_number = self.step.number + 1
        yield from self.untimed(count)
        self.sync()
        if self.probes and not self.steps:
            self.probes.forget_peak()  # cuDNN's autotuning takes memory that training does not need

    def untimed(self, count: int) -> Iterator[Step]:
        """Run `count` steps that add to no total."""
        if count:
            yield from self._run(count, 0, is_timed=False)

    def timed(self, count: int | None, seconds: float = 0) -> Iterator[Step]:
        """Run and time `count` steps, or else as many as start within `seconds`."""
        return self._run(count, seconds, is_timed=True)

    def sync(self) -> None:
        (self.own_sync or self._wait_for_queues)()

    def pause(self) -> None:
        """Stop the clock in the middle of a step, for work that is no part of it."""
        asked = perf_counter()
        self.sync()
        self._paused_at = perf_counter()
        if self._new_steps:  # the wait was for their work
            self._add(until=self._finished_at + self._paused_at - asked)
        position.loop, position.is_timed = None, False

    def resume(self) -> None:
        position.loop, position.is_timed = self.name, self._is_timed
        paused = perf_counter() - self._paused_at
        self.paused_seconds += paused
        self._started += paused

    def _run(self, count: int | None, seconds: float, *, is_timed: bool) -> Iterator[Step]:
        step, step_work, limit = self.step, self.step_work, self.seconds + seconds
        position.loop, position.step, position.is_timed = self.name, step, is_timed
        self._is_timed = is_timed
        sync_after = self._next_sync() if is_timed and self.is_asynchronous else None
        self._started = perf_counter()
        try:
            for _ in itertools.count() if count is None else range(count):
                step.number += 1
                step.work = step_work
                yield step
                self._finished_at = perf_counter()
                self._new_steps += 1
                self._new_work += step.work
                if step.number == sync_after:
                    self._settle()
                    sync_after = self._next_sync()
                if count is None and self.seconds + max(self._finished_at - self._started, 0) >= limit:
                    break
        except GeneratorExit:
            self._pass_steps = step.number - self._first_number
            self._is_timed = is_timed and sync_after is None
            if self._new_steps:
                self._add(until=self._finished_at)
            raise
        finally:
            position.loop, position.is_timed = None, False
        self._settle()

    def _next_sync(self) -> int:
        """Return the number of the step after which to sync."""
        doubled = self.step.number + max(self.steps, _STEPS_BEFORE_A_SYNC)
        usual_last = self._first_number + self._pass_steps - 1
        return usual_last if self.step.number < usual_last < doubled else doubled

    def _settle(self) -> None:
        if self._new_steps:
            self.sync()
            self._add(until=perf_counter())

    def _add(self, until: float) -> None:
        if self._is_timed:
            self.steps += self._new_steps
            self.work += self._new_work
            self.seconds += until - self._started
        self.finished += self._new_steps
        self._new_steps, self._new_work, self._started = 0, 0.0, until

    def _wait_for_queues(self) -> None:
        self._jax = self._jax or JaxQueues.find()
        if not self.seconds:  # the first steps may load the driver; looking in every turn would slow short turns
            self._cuda = self._cuda or HipQueues.find() or _find_cuda()
        if self._jax:  # first, because JAX may have work that it has not yet given to CUDA
            self._jax.wait()
        if self.probes:
            self.probes.sync()
        if self._cuda:
            self._cuda.wait()


def _find_cuda() -> Any:
    try:
        from pacegate_bench.cuda_queues import CudaQueues
    except ImportError:  # a Python built without ctypes
        return None
    return CudaQueues.find()
