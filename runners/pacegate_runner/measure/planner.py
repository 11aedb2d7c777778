"""Splits the budget between longer pairs and more pairs."""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Collection
from difflib import SequenceMatcher

from pacegate_runner.measure.pacing import ONE_TURN, LoopBudget
from pacegate_runner.measure.pair import PairPlan, PairResult, Schedules
from pacegate_runner.measure.suite_loops import SHORTEST_SECONDS, is_test, shortened
from pacegate_runner.protocol import Benchmark
from pacegate_runner.verdict.check_records import PairKind
from pacegate_runner.verdict.moments import Moments

_ENOUGH_PAIRS = 10  # with fewer, the t-test's estimate of the noise is too poor to gain from longer runs
_PAIRS_IF_STEPS_ARE_SLOW = 5
_STEPS = 200  # enough for several rounds of work that is done only every so many steps
_SHORTEST_SECONDS = 0.25
_FIRST_SECONDS = 0.5


class Planner:
    """Sizes the next pair from the noise seen so far.

    A pair's variance is a fixed offset of its processes, plus turn noise that shrinks with the time measured. Given the
    cost of starting a pair, a budget buys the least variance when each measures for √(turn noise × start-up / offset).
    A pytest suite's turns are too few to estimate that from, so its undecided benchmarks share as much time as the
    start-up takes.
    """

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self.side_by_side = True
        self.starts_together = False
        self.loops: set[str] = set()
        self.kind = PairKind.MEASURED  # of the next pair
        self._longest: tuple[float, Schedules] = 0, {}  # a measured pair's timed seconds and turns
        self._out_of_step: set[str] = set()
        self._start_up = Moments()
        self._last_start_up = 0.0  # a suite's falls as its decided benchmarks are deselected
        self._differences: dict[str, Moments] = defaultdict(Moments)
        self._turn_noise: dict[str, Moments] = defaultdict(Moments)  # variance × seconds
        self._explained: dict[str, Moments] = defaultdict(Moments)  # the part of a pair's variance that turns explain

    def learn(self, played: PairResult, start_up: float) -> None:
        if self.kind is not PairKind.MEASURED:
            return
        self._start_up.add(start_up)
        self._last_start_up = start_up
        base, head = played.records["base"].turns, played.records["head"].turns
        if (seconds := sum(turn.seconds for turns in base.values() for turn in turns)) > self._longest[0]:
            self._longest = seconds, played.schedules
        self.loops |= base.keys() | head.keys()
        self._out_of_step = _out_of_step(list(base), list(head))
        for name in base.keys() & head.keys():
            before, after = (sum(turn.seconds for turn in side[name]) for side in (base, head))
            if not (before and after):  # a patched clock can stand still
                continue
            self._differences[name].add(math.log(after / before))
            if len(base[name]) == len(head[name]) > 2:
                residuals = [
                    late.seconds / after - early.seconds / before
                    for early, late in zip(base[name], head[name], strict=True)
                ]
                variance = statistics.variance(residuals) * len(residuals)
                self._turn_noise[name].add(variance * before)
                self._explained[name].add(variance)

    def forget_differences(self) -> None:
        """Call it when the sides' code changes, or the change in their difference would count as noise."""
        self._differences.clear()

    def plan(self, wanted: Collection[str] | None) -> PairPlan:
        """Plan a pair. Loops that are not `wanted` get a single turn, so that the script still runs as usual."""
        live = [name for name in self.loops if wanted is None or name in wanted]
        usual, longest = (self._time_for(pairs, len(live) or 1) for pairs in (_ENOUGH_PAIRS, _PAIRS_IF_STEPS_ARE_SLOW))
        # Vary the number of steps, or every pair would cut periodic work off at the same point.
        steps = round(_STEPS * random.uniform(1, 1.25))
        budgets = dict.fromkeys(self.loops, ONE_TURN)
        budgets |= {name: LoopBudget(min(self._seconds(name, len(live)), usual), steps, longest) for name in live}
        test_seconds = max(self._last_start_up / (2 * len(live) or 1), SHORTEST_SECONDS)
        budgets |= dict.fromkeys(filter(is_test, live), shortened(LoopBudget(usual, steps, longest), test_seconds))
        other_loops = LoopBudget(min(_FIRST_SECONDS, usual), steps, longest)
        schedules = self._longest[1] if self.kind is PairKind.REPLAY else {}
        return PairPlan(budgets, other_loops, self.side_by_side, self.starts_together, self._out_of_step, schedules)

    def _time_for(self, pairs: int, live_loops: int) -> float:
        """Return the seconds that one process may spend in one loop if this many pairs are to fit in the budget."""
        per_pair = self._benchmark.budget_seconds / pairs
        return max(per_pair - self._start_up.mean, per_pair / 2) / (2 * live_loops)

    def _seconds(self, name: str, live_loops: int) -> float:
        start_up = self._start_up.mean / (2 * live_loops)
        if not self._turn_noise[name].count:
            return max(start_up, _SHORTEST_SECONDS)
        # Floor the offset: a few pairs estimate it poorly, and one far below the tolerance does not matter.
        offset = max(self._benchmark.limits(name).tolerance / 4, 0.001) ** 2
        if self._differences[name].count >= 3:
            offset = max(offset, self._differences[name].variance - self._explained[name].mean)
        return max(math.sqrt(self._turn_noise[name].mean * start_up / offset), _SHORTEST_SECONDS)


def _out_of_step(base: list[str], head: list[str]) -> set[str]:
    """Return the loops outside the order that the sides share. Running these alone lets all the others take turns."""
    blocks = SequenceMatcher(None, base, head, autojunk=False).get_matching_blocks()
    return {*base, *head}.difference(*(base[start : start + size] for start, _, size in blocks))
