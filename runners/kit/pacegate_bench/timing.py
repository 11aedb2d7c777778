"""Times a loop."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter

from pacegate_bench.reporting import report


@dataclass
class Step:
    """Set `work` where steps differ in size."""

    number: int
    work: float


def steps(
    name: str = "throughput",
    *,
    work: float = 1,
    unit: str = "steps",
    sync: Callable[[], object] = lambda: None,
    warmup: int = 5,
    seconds: float = 3,
) -> Iterator[Step]:
    """Yields steps for about `seconds` after a warm-up, then reports total work over total time.

    `work` is how many `unit` one step does. `sync` waits for an asynchronous device, such as a GPU.
    """
    for number in range(warmup):
        yield Step(number, work)
    sync()
    started, done = perf_counter(), 0.0
    for number in itertools.count(warmup):
        step = Step(number, work)
        yield step
        done += step.work
        if perf_counter() - started >= seconds:
            break
    sync()
    report(name, done / (perf_counter() - started), unit=f"{unit}/s", better="higher")
