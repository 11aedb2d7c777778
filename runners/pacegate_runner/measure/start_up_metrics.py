"""Finds out whether a benchmark measures its own start-up, which must then not be shortened by caches."""

import re
from collections.abc import Collection, Sequence

from pacegate_runner.formats.units import is_speed, is_time
from pacegate_runner.measure.results import Run
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.start_up import Timed

# A bare "compile" within a longer name usually says that a compiled model is timed.
_START_UP_NAME = re.compile(
    r"compilation|start.?up|cold.?start|first.?(step|call|iter)|^(compile|import|warm.?up)$"
    r"|(compile|import|warm.?up|jit|autotune).?(time|latency|duration|sec|m?s\b)",
    re.IGNORECASE,
)
_WARM_SHARE = 0.5


class StartUpMetrics:
    """Tells both sides what the benchmark times.

    The first pair has cold caches. A time measures start-up if its name says so, or else if the second pair, whose
    caches are warm, halves it on both sides. From then on every process starts with the first one's compiler caches.
    """

    def __init__(self, benchmark: Benchmark, sides: Sequence[Side]) -> None:
        self._benchmark, self._sides = benchmark, sides
        self._pairs = 0
        self._first: Sequence[Run] = ()
        self._timed = Timed.UNKNOWN
        if benchmark.wall_time:
            self._tell(Timed.START_UP)

    def change_sides(self, sides: Sequence[Side]) -> None:
        self._sides = sides
        self._tell(self._timed)

    def learn(self, base: Run, head: Run, loops: Collection[str]) -> None:
        """Take note of a pair. `loops` names the metrics that come from `pacegate_bench.steps`."""
        self._pairs += 1
        if self._pairs > 2 or self._timed is Timed.START_UP:
            return
        others = [each for name, each in head.items() if is_speed(each.unit) and name not in loops]
        times = [each.name for each in others if is_time(each.unit) and self._benchmark.limits(each.name).gate]
        if found := [name for name in times if _START_UP_NAME.search(name) or self._has_halved(name, (base, head))]:
            self._sides[0].watchdog.say(f"{found[0]} times the start-up, so each process gets cold compiler caches")
            self._tell(Timed.START_UP)
        else:
            self._tell(Timed.LOOPS if loops and not others else Timed.OTHER)
        self._first = base, head

    def _has_halved(self, name: str, runs: Sequence[Run]) -> bool:
        return bool(self._first) and all(
            name in cold and name in warm and warm[name].value < _WARM_SHARE * cold[name].value
            for cold, warm in zip(self._first, runs, strict=True)
        )

    def _tell(self, timed: Timed) -> None:
        self._timed = timed
        for side in self._sides:
            side.start_up.timed = timed
