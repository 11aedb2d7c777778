"""Decides whether a pytest suite may take turns, and matches its metrics to its loops.

The kit's plugin makes each benchmark a loop that is named after its node id. The metrics are still read from the tool's
own table or file, and so have the tool's names.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from pacegate_runner.formats.metric import Metric
from pacegate_runner.formats.units import is_speed
from pacegate_runner.measure.pair import PairResult
from pacegate_runner.measure.results import Run
from pacegate_runner.measure.suite_loops import is_test, node_id
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side


class NoTurns(Exception):
    """A pair in which the suite took turns is unusable, and is to be repeated in whole runs. The message says why."""


class Suite:
    """The benchmarks of pytest-benchmark or pytest-codspeed in one comparison. Most commands have none."""

    def __init__(self, benchmark: Benchmark, sides: Sequence[Side]) -> None:
        self._sides = sides
        self.loops: dict[str, str] = {}  # by metric
        self.aliases: dict[str, str] = {}  # from a loop of the base to the head's, for a test that `was` renamed
        self._pairs = 0
        self._switch(not (benchmark.wall_time or benchmark.patterns))  # either could time the other side's turns

    def change_sides(self, sides: Sequence[Side]) -> None:
        self._sides = sides
        self._switch(self._is_on)

    def stop(self) -> None:
        """Have the tools time themselves from now on."""
        self.loops, self.aliases = {}, {}
        self._switch(False)

    def learn(self, outcome: PairResult, base: Run, head: Run) -> None:
        """Match a pair's metrics to its loops. Raise NoTurns if turns may have distorted one."""
        self._pairs += 1
        if not any(map(is_test, outcome.loops)):
            return
        if other := next((name for name, each in head.items() if _is_other_time(each, outcome.loops)), None):
            raise NoTurns(f"{other} might include the other side's turns")
        before, after = (
            self._match(run, outcome.records[side].turns) for side, run in (("base", base), ("head", head))
        )
        if lone := next((name for name in head if name in base and (name in before) != (name in after)), None):
            raise NoTurns(f"{lone} took turns on one side only")
        self.loops |= after
        renamed = before.keys() & after.keys()
        self.aliases |= {before[name]: after[name] for name in renamed if before[name] not in after.values()}

    def without_waits(self, outcome: PairResult, base: Run, head: Run) -> tuple[Run, Run]:
        """Take the waits for a core off each benchmark that computed on its own on both sides.

        Taken off one side alone, a neighbour's time would look like a change.
        """
        runs = {"base": dict(base), "head": dict(head)}
        for name in self.loops.keys() & base.keys() & head.keys():
            turns = {side: outcome.records[side].turns.get(self.loops[name]) for side in runs}
            shares = {side: own[-1].waiting for side, own in turns.items() if own and own[-1].waiting is not None}
            for side, share in shares.items() if len(shares) == len(runs) else ():
                metric = runs[side][name]
                runs[side][name] = replace(metric, value=metric.value * (1 - share))
        return runs["base"], runs["head"]

    def left_out(self, head: Run) -> list[str]:
        """Return, in the second pair, the benchmarks that timed themselves. The first may have made tox's Python."""
        is_known = self._is_on and self._pairs == 2
        return [name for name, each in head.items() if is_known and _test_of(each) and name not in self.loops]

    def _switch(self, is_on: bool) -> None:
        self._is_on = is_on
        for side in self._sides:
            side.pytest_plugin.is_on = is_on

    def _match(self, run: Run, loops: Collection[str]) -> dict[str, str]:
        by_test: dict[str, list[str]] = defaultdict(list)
        for each in filter(is_test, loops):
            by_test[_short_name(node_id(each))].append(each)
        found = {name: self.loops[name] for name in run if self.loops.get(name) in loops}
        for name, metric in run.items():
            if name not in found and (test := _test_of(metric)) and (loop := _loop_of(test, by_test)):
                found[name] = loop
        return found


def _is_other_time(metric: Metric, loops: Collection[str]) -> bool:
    return is_speed(metric.unit) and not _test_of(metric) and metric.name not in loops


def _test_of(metric: Metric) -> str | None:
    return metric.case.name if metric.case and metric.case.tool == "pytest" else None


def _loop_of(test: str, by_test: Mapping[str, Sequence[str]]) -> str | None:
    """Find a test's loop. A table may omit its file, and pytest-codspeed may put folders before its node id."""
    loops = by_test.get(_short_name(test), ())
    if "::" not in test.partition("[")[0]:
        return loops[0] if len(loops) == 1 else None
    return max((loop for loop in loops if f"/{test}".endswith(f"/{node_id(loop)}")), key=len, default=None)


def _short_name(test: str) -> str:
    """Return the name that `--benchmark-name=short` prints."""
    path, bracket, parameters = test.partition("[")
    return path.rpartition("::")[2].removeprefix("test_") + bracket + parameters
