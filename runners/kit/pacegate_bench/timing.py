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


class Timer:
    """Yields the steps of one loop, and adds up the `work` and `seconds` of the timed ones."""

    def __init__(self, name: str, work: float, sync: Callable[[], object] | None) -> None:
        self.name = name
        self.work = self.seconds = 0.0
        self._step_work = work
        self._own_sync = sync
        self._step = Step(-1, work)
        position.begin_loop(self._step)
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
        return self._own_sync is not None or is_queued or bool(self.probes and self.probes.uses_cuda())

    def finish_preparing(self) -> None:
        """Wait for work queued before the loop. A custom `sync` is not called, since it may need a step to have run."""
        if not self._own_sync:
            self._wait_for_queues()

    def warm_up(self, count: int) -> Iterator[Step]:
        yield from self.untimed(count)
        self.sync()
        if self.probes:
            self.probes.forget_peak()  # cuDNN's autotuning takes memory that training does not need

    def untimed(self, count: int) -> Iterator[Step]:
        """Run `count` steps that add to neither total."""
        if count:
            yield from self._run(count, 0, is_timed=False)

    def timed(self, count: int | None, seconds: float = 0) -> Iterator[Step]:
        """Run and time `count` steps, or else as many as start within `seconds`."""
        return self._run(count, seconds, is_timed=True)

    def sync(self) -> None:
        (self._own_sync or self._wait_for_queues)()

    def _run(self, count: int | None, seconds: float, *, is_timed: bool) -> Iterator[Step]:
        step, step_work, done = self._step, self._step_work, 0.0
        position.loop, position.step, position.is_timed = self.name, step, is_timed
        started = perf_counter()
        try:
            for _ in itertools.count() if count is None else range(count):
                step.number += 1
                step.work = step_work
                yield step
                done += step.work
                if count is None and perf_counter() - started >= seconds:
                    break
        finally:
            position.loop, position.is_timed = None, False
        self.sync()
        if is_timed:
            self.seconds += perf_counter() - started
            self.work += done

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
