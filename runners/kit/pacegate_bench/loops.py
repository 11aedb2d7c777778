"""The `steps` that a benchmark iterates over: bare steps, or the batches of a loader."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, Generic, TypeVar, overload

from pacegate_bench.batches import Work, rounds, work_in
from pacegate_bench.passes import Options, Pass, run
from pacegate_bench.position import Step
from pacegate_bench.totals import DEFAULT_NAME
from pacegate_bench.workers import declared_workers

__all__ = ["Steps", "run", "steps"]

T = TypeVar("T")


class Steps(Generic[T]):
    """An iterator whose every `for` is a new pass.

    So the loop learns that the script left it even if it is kept in a variable, and what runs between two passes is
    never taken for part of a step.
    """

    def __init__(self, new_pass: Callable[[], Generator[T, None, None]]) -> None:
        self._new_pass = new_pass
        self._by_next: Generator[T, None, None] | None = None

    def __iter__(self) -> Generator[T, None, None]:
        return self._by_next or self._new_pass()

    def __next__(self) -> T:
        self._by_next = iter(self)
        return next(self._by_next)

    def close(self) -> None:
        iter(self).close()


@overload
def steps(
    loader: str | None = None,
    *,
    name: str = ...,
    work: float | None = ...,
    unit: str = ...,
    sync: Callable[[], object] | None = ...,
    warmup: int = ...,
    seconds: float = ...,
    count: int | None = ...,
    workers: int | None = ...,
) -> Steps[Step]: ...
@overload
def steps(
    loader: Iterable[T],
    *,
    name: str = ...,
    work: Work = ...,
    unit: str = ...,
    sync: Callable[[], object] | None = ...,
    warmup: int = ...,
    seconds: float = ...,
    count: int | None = ...,
    workers: int | None = ...,
) -> Steps[T]: ...
def steps(
    loader: Iterable[Any] | str | None = None,
    *,
    name: str = DEFAULT_NAME,
    work: Work = None,
    unit: str = "steps",
    sync: Callable[[], object] | None = None,
    warmup: int = 5,
    seconds: float = 3,
    count: int | None = None,
    workers: int | None = None,
) -> Steps[Any]:
    """Yield the loader's batches, or else bare steps, and report total work over total time, excluding the warm-up.

    A loader is iterated again if more steps are needed. A string in its place is the `name`.
    `work` is how many `unit` one step does, or a function of the batch; by default, with a `unit`, the batch's size.
    `sync` replaces the default wait for queued JAX and CUDA work.
    Run by hand, the loop lasts `seconds`; a runner chooses the length itself; `count` fixes the timed steps for both.
    `workers` is the number of background data loaders; by default, the process's children or its other threads.
    Under torchrun, every rank runs the loop, and rank 0 reports the work of all over the time of the slowest.
    """
    if isinstance(loader, str):
        name, loader = loader, None
    if loader is None:
        if callable(work):
            raise TypeError("work can be a function only with a loader; set step.work instead")
        return Steps(_Bare(Options(name, 1 if work is None else work, unit, sync, warmup, seconds, count, workers)))
    options = Options(
        name, 1, unit, sync, warmup, seconds, count, declared_workers(loader) if workers is None else workers
    )
    source, size = loader, work_in(work, unit)
    return Steps(lambda: _batches(source, size, options))


class _Bare:
    """Makes the passes of one call of `steps` without a loader. They share its `count`, and stop once one has ended."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._done = 0
        self._has_ended = False

    def __call__(self) -> Generator[Step, None, None]:
        if self._has_ended:
            return
        current = Pass(self._options, self._done)
        before = current.timer.finished
        try:
            yield from current.steps
        finally:
            self._done += current.timer.finished - before
        current.require_whole()
        self._has_ended = True


def _batches(loader: Iterable[T], size: Callable[[T], float], options: Options) -> Generator[T, None, None]:
    current, batches = Pass(options), rounds(loader)
    with closing(current.steps):
        for step in current.steps:
            try:
                batch = next(batches)
            except StopIteration:
                if not step.number:
                    raise ValueError(f"the loader of the loop {options.name} is empty") from None
                current.timer.pause()  # so that the steps since the last sync count
                return
            step.work = size(batch)
            yield batch
    current.require_whole()
