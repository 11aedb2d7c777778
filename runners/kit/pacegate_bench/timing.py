"""Times a benchmark's loop: for a few seconds when run by hand, or in the turns that a runner requests."""

from __future__ import annotations

import itertools
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from pacegate_bench.affinity import Affinity
from pacegate_bench.channel import Channel
from pacegate_bench.handoff import slices
from pacegate_bench.hip_queues import HipQueues
from pacegate_bench.jax_queues import JaxQueues
from pacegate_bench.reporting import report

DEFAULT_NAME = "throughput"
_NO_LOADERS = ("tqdm", "torch._inductor")  # their threads are not data loaders


@dataclass
class Step:
    """One iteration of the loop. Set `work` if steps differ in size."""

    number: int
    work: float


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
    if count is not None and count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    loop = _Loop(work, sync)
    # Ranks run in lockstep, so they can neither take turns nor each stop by its own clock.
    has_ranks = os.environ.get("WORLD_SIZE", "1") != "1"
    group = loop.probes and has_ranks and loop.probes.Group.joined()
    if group:
        yield from loop.warm_up(warmup)
        yield from _in_rounds(loop, group, count, seconds)
    elif has_ranks and count is None:
        raise ValueError("with several ranks and no torch.distributed process group, give the loop a count")
    elif (channel := None if has_ranks else Channel.open()) is None:
        yield from loop.warm_up(warmup)
        yield from loop.timed(count, seconds)
    else:
        with closing(channel):
            loop.finish_preparing()
            profiles = channel.exchange({"name": name, "count": count})["profile"]
            yield from loop.warm_up(warmup)
            busy = _background_workers() if workers is None else workers
            warmed_up = {"workers": busy, "asynchronous": loop.is_asynchronous, "in_torch": bool(loop.probes)}
            yield from _take_turns(loop, channel, warmed_up, profiles)
    peak = loop.probes.peak_mebibytes() if loop.probes else 0
    if group:
        peak = max(group.gather(peak))
        if group.rank:
            return
    report(name, loop.work / loop.seconds, unit=f"{unit}/s", better="higher")
    if loop.probes and loop.probes.uses_cuda():
        prefix = "" if name == DEFAULT_NAME else f"{name}_"
        report(f"{prefix}peak_gpu_memory", peak, unit="MiB", better="lower")


def _in_rounds(loop: _Loop, group: Any, count: int | None, seconds: float) -> Iterator[Step]:
    """Time all ranks, in rounds of an agreed length. `loop` ends with their total work and the slowest one's time."""
    group.gather(0)  # so that all start together
    done, length = 0, count or 1
    while length > 0:
        yield from loop.timed(length)
        done += length
        loop.seconds = max(group.gather(loop.seconds))
        # The first steps are a poor estimate of speed, so a round is at most ten times all earlier ones.
        length = 0 if count else min(math.ceil(done * (seconds / loop.seconds - 1)), 10 * done)
    loop.work = sum(group.gather(loop.work))


def _take_turns(loop: _Loop, channel: Channel, message: dict[str, Any], profiles: bool) -> Iterator[Step]:
    profile = loop.probes.Profile() if profiles and loop.probes else None
    with closing(Affinity()) as affinity:
        while (request := channel.exchange(message))["steps"]:
            affinity.pin(request["core"])  # move to the core where the last turn ended
            affinity.unpin()
            seconds, done, counts = loop.seconds, 0, iter([request["steps"]])
            if peer := request.get("peer"):
                counts = slices(peer, affinity, request["steps"], request["stroke"], request["serves"])
            for count in counts:
                yield from loop.timed(count)
                done += count
            message = {"steps": done, "seconds": loop.seconds - seconds, "core": affinity.core()}
    channel.send({"operators": profile.finish() if profile else None})


def _background_workers() -> int:
    multiprocessing = sys.modules.get("multiprocessing")
    children = len(multiprocessing.active_children()) if multiprocessing else 0
    threads = set(threading.enumerate()) - _compiler_pool()
    return children or sum(not _origin(thread).startswith(_NO_LOADERS) for thread in threads) - 1


def _compiler_pool() -> set[threading.Thread]:
    """Return torch.compile's idle worker threads, which would otherwise count as data loaders."""
    try:
        pool = sys.modules["torch._inductor.async_compile"].AsyncCompile.pool
        return set(pool()._threads) if pool.cache_info().currsize else set()
    except (KeyError, AttributeError):
        return set()


def _origin(thread: threading.Thread) -> str:
    return str(getattr(getattr(thread, "_target", None), "__module__", type(thread).__module__))


def _find_cuda() -> Any:
    try:
        from pacegate_bench.cuda_queues import CudaQueues
    except ImportError:  # a Python built without ctypes
        return None
    return CudaQueues.find()


class _Loop:
    def __init__(self, work: float, sync: Callable[[], object] | None) -> None:
        self.work = self.seconds = 0.0
        self._step_work = work
        self._own_sync = sync
        self._step = Step(-1, work)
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
        if count:
            yield from self.timed(count)
        self._sync()
        self.work = self.seconds = 0.0
        if self.probes:
            self.probes.forget_peak()  # cuDNN's autotuning takes memory that training does not need

    def timed(self, count: int | None, seconds: float = 0) -> Iterator[Step]:
        """Run and time `count` steps, or else as many as start within `seconds`."""
        step, step_work, done = self._step, self._step_work, 0.0
        started = perf_counter()
        for _ in itertools.count() if count is None else range(count):
            step.number += 1
            step.work = step_work
            yield step
            done += step.work
            if count is None and perf_counter() - started >= seconds:
                break
        self._sync()
        self.seconds += perf_counter() - started
        self.work += done

    def _sync(self) -> None:
        (self._own_sync or self._wait_for_queues)()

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
