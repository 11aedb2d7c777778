"""Wraps a loop's steps so that one is traced, or the timed ones are sampled, as the runner's request says.

Only what happens between yielding a step and being asked for the next is observed, so the waits for the device and
for the other side are left out.
"""

from __future__ import annotations

import _thread
import sys
from collections.abc import Generator
from contextlib import closing
from typing import Any

from pacegate_bench.observing import sampler
from pacegate_bench.observing.request import AFTER, Request
from pacegate_bench.position import Step
from pacegate_bench.ranks import has_ranks, process_group
from pacegate_bench.timing import Timer

Steps = Generator[Step, None, None]


def observed(steps: Steps, timer: Timer, warmup: int, count: int | None) -> Steps:
    """Describe the loop to the runner, and return its steps: the same generator, unless they are to be observed."""
    group = process_group(timer)  # not every launcher sets RANK
    if (group and group.rank) or (request := Request.read()) is None:
        return steps
    # Another step would break the promise of `count`, and leave the other ranks behind.
    may_add_step = count is None and not has_ranks()
    if timer.passes < 2:  # the second description says that there are several passes
        about = {"in_torch": bool(timer.probes), "warmup": warmup, "count": count, "may_add_step": may_add_step}
        request.append("loops.jsonl", {"name": timer.name, **about})
    if timer.name in request.sampled:
        steps = _sampled(steps, timer)
    which = request.counted.get(timer.name) if timer.probes else None
    if which == AFTER and may_add_step:
        return _then_traced(steps, timer, request)
    return _traced_at(which, steps, timer.name, request) if isinstance(which, int) else steps


def _sampled(steps: Steps, timer: Timer) -> Steps:
    profiler = sampler.start()
    assert profiler is not None
    try:
        with closing(steps):
            for step in steps:
                profiler.loop_thread, profiler.loop = _thread.get_ident(), timer.name
                yield step
                profiler.loop = None
    finally:
        profiler.end_pass(timer.name, timer.steps, timer.seconds)


def _then_traced(steps: Steps, timer: Timer, request: Request) -> Steps:
    yield from steps
    for step in timer.untimed(1):
        yield from _traced(step, timer.name, request)


def _traced_at(number: int, steps: Steps, name: str, request: Request) -> Steps:
    with closing(steps):
        for step in steps:
            if step.number == number:
                yield from _traced(step, name, request)
                break
            yield step
        yield from steps


def _traced(step: Step, name: str, request: Request) -> Steps:
    """Yield one step under torch's profiler. A step that the benchmark abandons is not reported."""
    trace: Any = None
    try:
        from pacegate_bench.torch.step_trace import StepTrace

        trace = StepTrace(request)
    except Exception as error:
        _excuse(error)
    if trace is None:
        yield step
        return
    with closing(trace):
        yield step
        try:
            request.append("steps.jsonl", {"loop": name, "number": step.number, **trace.save()})
        except Exception as error:
            _excuse(error)


def _excuse(error: Exception) -> None:
    print(f"pacegate_bench: the step was not counted: {error}", file=sys.stderr)
