"""Runs one pair: a fresh process of each side, which do the same steps of each loop.

Both processes start and stop at their first `pacegate_bench.steps` loop. They warm up one at a time, take turns until
the loop's budget is spent, and go on to their next loop. A side runs a loop alone if the loop has background workers,
or if two processes do not fit in memory; the second side then repeats the first one's turns. A command without a loop
runs to its end on one side, then on the other.

A script may leave a loop by itself, and may run it again, as for each epoch. A pass ends on both sides when either
leaves it. If they did not get equally far, their rates are taken from the steps that both did.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from pacegate_runner.measure.benchmark_process import BenchmarkProcess, LeftLoop, Loop, ProcessRecord, WarmUp, start
from pacegate_runner.measure.interleave import take_turns
from pacegate_runner.measure.pacing import LoopBudget, Pacing
from pacegate_runner.measure.pair_log import PairLog
from pacegate_runner.measure.passes import lengths, shared_turns
from pacegate_runner.measure.suite_loops import is_test, shortened
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side

# Each turn ends with a sync. In turns of only a few steps, that would hide the cost of a sync that the head adds.
_ASYNCHRONOUS_STEPS = 10
# A data loader prefetches during the warm-up and the other side's turns. Only a long run uses up that lead.
_STEPS_FOR_A_WORKER = 200

Schedules = Mapping[tuple[str, int], list[int]]  # the steps of each turn, by loop and pass


@dataclass(frozen=True)
class PairPlan:
    budgets: Mapping[str, LoopBudget]
    other_loops: LoopBudget
    side_by_side: bool = True  # both are alive at once, and take turns
    starts_together: bool = False  # the second starts without waiting for the first to reach its loop
    out_of_step: Collection[str] = ()  # loops that one side lacks, or reaches out of the order that the rest share
    schedules: Schedules = field(default_factory=dict)  # an earlier pair's, to run again in place of the budgets

    def budget(self, loop: str) -> LoopBudget:
        return self.budgets.get(loop) or (shortened(self.other_loops) if is_test(loop) else self.other_loops)


@dataclass
class PairResult:
    records: dict[str, ProcessRecord] = field(default_factory=dict)  # by side, unless the other's crash cut it short
    broken: str | None = None  # the side that crashed, or left a loop before a step was timed
    had_two_alive: bool = False  # the other side's process was still alive at that moment
    loops: set[str] = field(default_factory=set)  # all that either side reached
    loops_with_workers: set[str] = field(default_factory=set)
    fewest_steps: int | None = None  # in a loop that the budget cut short
    left_first: dict[str, str] = field(default_factory=dict)  # by loop, the side that did fewer steps
    schedules: Schedules = field(default_factory=dict)


class _Crashed(Exception):
    """A process exited with an error. The argument is its `BenchmarkProcess`."""


class PairRun:
    """One run of a pair. The sides start in the order given."""

    def __init__(self, benchmark: Benchmark, plan: PairPlan) -> None:
        self._benchmark = benchmark
        self._plan = plan
        self._schedules = dict(plan.schedules)  # for a side that runs a pass later
        self._result = PairResult(schedules=self._schedules)
        self._pacings: dict[str, Pacing] = {}
        self._left: set[tuple[str, str]] = set()  # the sides and loops where the script ended a pass

    @property
    def loops(self) -> Collection[str]:
        """The loops reached so far, also if the run raised."""
        return self._result.loops

    def run(self, sides: Sequence[Side]) -> PairResult:
        for group in [sides] if self._plan.side_by_side else [[side] for side in sides]:
            if self._result.broken is None:
                self._run_together(group)
        self._settle_loops()
        return self._result

    def _settle_loops(self) -> None:
        """Withdraw the rates that a crash may have cut short, and make the others cover the same steps."""
        result, records = self._result, self._result.records
        for side, name in sorted(self._left, reverse=True):  # the head's first
            if side in records and records[side].status:
                records[side].rates[name] = None
            elif side in records and not records[side].turns.get(name):
                result.broken = result.broken or side
        if result.broken or len(records) < 2:
            return
        base, head = records["base"], records["head"]
        for name in base.turns.keys() & head.turns.keys():
            before, after = lengths(base.passes[name]), lengths(head.passes[name])
            if before == after:
                continue
            result.left_first[name] = "head" if (sum(after), len(after)) <= (sum(before), len(before)) else "base"
            for own, other in ((base, head), (head, base)):
                turns = list(shared_turns(own.passes[name], other.passes[name]))
                if all(total := (sum(turn.work for turn in turns), sum(turn.seconds for turn in turns))):
                    own.turns[name], own.rates[name] = turns, total[0] / total[1]

    def _run_together(self, sides: Sequence[Side]) -> None:
        records = {side.name: ProcessRecord() for side in sides}
        processes: list[BenchmarkProcess] = []
        log = PairLog(sides[0].watchdog)
        with ExitStack() as stack:
            try:
                for side in sides:
                    processes.append(stack.enter_context(start(side, self._benchmark, records[side.name], log)))
                    if not self._plan.starts_together:
                        self._advance(processes[-1])
                for process in processes if self._plan.starts_together else ():
                    self._advance(process)
                while waiting := [process for process in processes if process.loop]:
                    self._next_loop(waiting)
            except LeftLoop as left:
                left.args[0].wind_down()
                self._result.broken = left.args[0].side.name
            except _Crashed as crashed:
                self._result.broken = crashed.args[0].side.name
        complete = [each for each in processes if each.side.name == self._result.broken or each.has_ended]
        self._result.had_two_alive = len(complete) < len(processes)
        self._result.records |= {process.side.name: process.record for process in complete}

    def _advance(self, process: BenchmarkProcess) -> None:
        process.advance()
        if process.record.status:
            raise _Crashed(process)
        if process.loop:
            self._result.loops.add(process.loop.name)

    def _next_loop(self, waiting: list[BenchmarkProcess]) -> None:
        if len({process.loop for process in waiting}) > 1:
            waiting = [max(waiting, key=self._precedence)]
        loop, warm, warm_ups = _loop_of(waiting[0]), [], []
        for process in waiting:
            warm_ups.append(process.warm_up())
            warm.append(process)
            if warm_ups[-1].workers:
                self._result.loops_with_workers.add(loop.name)
            if loop.name in self._result.loops_with_workers or self._has_run(loop):
                while warm:  # newest first, so that its loader gets no pause in which to prefetch
                    self._measure([warm.pop()], loop, warm_ups)
        if warm:
            self._measure(warm, loop, warm_ups)
        # One that has left may be crashing, which must be seen while the other is alive: two may not have fitted.
        for process in sorted(waiting, key=lambda each: not each.has_left):
            if process.has_left:
                self._left.add((process.side.name, loop.name))
            process.leave()
            self._advance(process)

    def _precedence(self, process: BenchmarkProcess) -> tuple[bool, bool, str]:
        """Rank the sides' different loops: one that the other has finished, then one out of step, then the head's."""
        loop = _loop_of(process)
        return self._has_run(loop), loop.name in self._plan.out_of_step, process.side.name

    def _has_run(self, loop: Loop) -> bool:
        return (loop.name, loop.number) in self._schedules

    def _measure(self, processes: Sequence[BenchmarkProcess], loop: Loop, warm_ups: Sequence[WarmUp]) -> None:
        if self._has_run(loop):
            for steps in self._schedules[loop.name, loop.number]:
                if allowed := steps if loop.count is None else min(steps, _rest(processes[0], loop)):
                    processes[0].turn(loop.name, allowed)
        else:
            pacing = self._pacing(loop, warm_ups, is_alone=len(processes) == 1)
            schedule = take_turns(processes, loop.name, pacing)
            # If this side left in its warm-up, the other still gets a turn, which shows whether it does too.
            self._schedules[loop.name, loop.number] = schedule or ([] if pacing.steps else [pacing.shortest])
            wanted = self._plan.budget(loop.name).steps
            is_by_budget = loop.count is None and not any(each.has_left for each in processes)
            if is_by_budget and pacing.steps < wanted and not is_test(loop.name):
                self._result.fewest_steps = min(self._result.fewest_steps or wanted, pacing.steps)
        for process in processes:  # a pass with its own count runs all of it, whatever the other side did
            if rest := _rest(process, loop):
                process.turn(loop.name, rest)

    def _pacing(self, loop: Loop, warm_ups: Sequence[WarmUp], *, is_alone: bool) -> Pacing:
        budget = self._plan.budget(loop.name)
        pacing = self._pacings.setdefault(loop.name, Pacing(budget, shortest=1, is_alone=is_alone))
        steps = max(pacing.budget.steps, _STEPS_FOR_A_WORKER * max(each.workers for each in warm_ups))
        is_asynchronous = any(each.asynchronous for each in warm_ups)
        pacing.budget = replace(budget, steps=steps)
        pacing.shortest = _ASYNCHRONOUS_STEPS if is_asynchronous else 1
        pacing.is_alone, pacing.uses_handoff = is_alone, not is_alone and not is_asynchronous
        pacing.begin_pass(loop.count)
        return pacing


def _rest(process: BenchmarkProcess, loop: Loop) -> int:
    """Return the steps that the pass's own count still asks for, or 0 if it has none."""
    return max((loop.count or 0) - sum(turn.steps for turn in process.record.passes[loop.name][-1]), 0)


def _loop_of(process: BenchmarkProcess) -> Loop:
    assert process.loop is not None
    return process.loop
