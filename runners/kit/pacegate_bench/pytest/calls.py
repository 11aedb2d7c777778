"""Runs a benchmark as a loop, whose step is a call of its function or, if the test fixes its rounds, one round."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pacegate_bench import loops
from pacegate_bench.position import Step
from pacegate_bench.pytest.clock import Clock
from pacegate_bench.timing import Timer

LOOP_PREFIX = "pytest "  # by which the runner knows these loops; the test's node id follows
_WARM_UP_CALLS = 5
_MOST_DELAY = 4  # times the time on the core
_SLOW_CALL = 0.05  # seconds; such a function warms up in two calls


class Calls(Timer):
    """Times calls of a function, in a bare `for`, since yielding a step can cost more than a call.

    `measured` is the time for the tool to report. It is by the tool's `timer`, if that is not the usual one.
    `work` counts the timed calls. `seconds` is the time that passed in them, by which the runner sizes the turns.
    """

    _now = staticmethod(time.perf_counter)  # not a global, which freezegun would replace

    def __init__(self, name: str, function: Callable[..., object], args: Any, kwargs: Any) -> None:
        super().__init__(name, 1, None)
        self._call = function, args, kwargs
        self.timer: Callable[[], float] = self._now
        self.disables_gc = False
        self.warm_up_seconds = 0.0  # a longer warm-up that the suite asks for
        self.most_warm_up_calls = sys.maxsize
        self.warm_up_calls = 0
        self.measured = self._waited = 0.0
        self._slice = 0  # the calls in the current step, if it is timed

    def run(self) -> None:
        """Take turns. The caller has made the first call already, so a function that always raises starts no loop."""
        function, args, kwargs = self._call
        with Clock(self.timer, is_wall=self.timer is self._now) as clock:
            for step in loops.run(self, warmup=_WARM_UP_CALLS - 1):
                if not self._slice:
                    function(*args, **kwargs)
                    self.warm_up_calls += 1
                    continue
                step.work, calls = self._slice, range(self._slice)
                with self._as_the_tool_would():
                    clock.start()
                    for _ in calls:
                        function(*args, **kwargs)
                    self.sync()
                    clock.stop()
                self.measured, self._waited = clock.seconds, clock.waited
                self.waiting = None if self.is_asynchronous else clock.waiting

    def warm_up(self, count: int) -> Iterator[Step]:
        """Warm up by count rather than by time where possible, so that both sides' state stays the same."""
        yield from super().warm_up(0)
        until = self._now() + self.warm_up_seconds
        for _ in range(count):
            started = self._now()
            yield from self.untimed(1)
            if self._now() - started > _SLOW_CALL:
                break
        while self._now() < until and self.warm_up_calls < self.most_warm_up_calls:
            yield from self.untimed(1)

    def timed(self, count: int | None, seconds: float = 0) -> Iterator[Step]:
        """Yield one step for all `count` calls. A runner always gives a count."""
        before, on_core, began, self._slice = self.seconds, self.measured - self._waited, self._now(), count or 1
        yield from super().timed(1)
        passed = self._now() - began
        if self.timer is self._now:  # a wait for the core in the first, tiny turns must not use up the loop's time
            passed = min(passed, _MOST_DELAY * max(self.measured - self._waited - on_core, 1e-7))
        self.steps += self._slice - 1
        self.seconds, self._slice = before + passed, 0

    @contextmanager
    def _as_the_tool_would(self) -> Iterator[None]:
        """Pause a tracer, such as coverage's, and garbage collection if the suite asks for that."""
        tracer, collects = sys.gettrace(), gc.isenabled()
        if tracer:
            sys.settrace(None)
        if self.disables_gc:
            gc.disable()
        try:
            yield
        finally:
            if collects and self.disables_gc:
                gc.enable()
            if tracer:
                sys.settrace(tracer)


class Rounds:
    """Holds back each timed round of a `pedantic` benchmark until its turn. The tool runs and times them as usual."""

    def __init__(self, name: str, warm_up: int, count: int) -> None:
        self.timer = Timer(name, 1, None)
        self._steps = loops.run(self.timer, warmup=0, count=count)
        self._warm_up, self._count = warm_up, count
        self._begun = 0

    def begin(self) -> None:
        """Call this before each round, whether it is timed or not."""
        self._begun += 1
        if self._begun > self._warm_up + self._count:
            self.finish()
        elif self._begun > self._warm_up:
            next(self._steps)

    def finish(self) -> None:
        """End the loop. If a round raised, the rest are empty steps, so the other side and later tests go on."""
        for _ in self._steps if self._begun > self._warm_up else ():
            pass


class Suite:
    """What the benchmarks of a session share."""

    def __init__(self) -> None:
        self.test = ""  # the node id of the one that is running
        self._collections = -1

    def calls(self, function: Callable[..., object], args: Any, kwargs: Any) -> Calls:
        self._collect_garbage()
        return Calls(LOOP_PREFIX + self.test, function, args, kwargs)

    def rounds(self, warm_up: int, count: int) -> Rounds:
        return Rounds(LOOP_PREFIX + self.test, warm_up, count)

    def _collect_garbage(self) -> None:
        """Run any full collection that earlier tests made due, or the same benchmark would always pay for it."""
        if gc.isenabled() and sys.implementation.name == "cpython" and _young_collections() != self._collections:
            gc.collect()
            self._collections = _young_collections()


def _young_collections() -> int:
    """Count the collections of the middle generation, which alone move objects to the oldest."""
    return int(gc.get_stats()[1]["collections"])
