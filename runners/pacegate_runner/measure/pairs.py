"""Produces pair after pair of metrics, or says whose fault it is that there are none."""

import random
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pacegate_runner.formats.metric import Case, UnreadableResult
from pacegate_runner.formats.units import is_speed
from pacegate_runner.measure import results
from pacegate_runner.measure.benchmark_process import ProcessRecord
from pacegate_runner.measure.pacing import ONE_TURN, LoopBudget
from pacegate_runner.measure.pair import PairPlan, PairResult, play_pair
from pacegate_runner.measure.planner import Planner
from pacegate_runner.measure.profiles import grown_operators
from pacegate_runner.measure.results import Run
from pacegate_runner.measure.selection import narrowed
from pacegate_runner.protocol import Benchmark, Operator
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.process import JobProblem, ending

_NO_ROOM = re.compile(
    r"out of memory|OutOfMemory|MemoryError|can(?:'|no)t allocate memory|_ALLOC_FAILED|RESOURCE_EXHAUSTED"
    r"|busy or unavailable|address already in use",
    re.I,
)
_KILLED = (-9, 137)  # as by the kernel, for memory
_FEW_STEPS = 100
_PROFILED = LoopBudget(seconds=0, steps=100, limit=5)


class Unmeasurable(JobProblem):
    def __init__(self, problem: str, head: Run, output: str = "") -> None:
        super().__init__(problem)
        self.head = head  # the numbers that were read all the same
        self.output = output


@dataclass
class TimeSpent:
    """For telling how much of a comparison was measurement."""

    measuring: float = 0
    start_up: float = 0  # the benchmark's own: starting, warming up and ending


@dataclass(frozen=True)
class Pair:
    """The metrics that one process of each side measured in full."""

    base: Run
    head: Run
    is_whole: bool = True  # if not, it has only what was wanted


class Pairs:
    """A fault of the head's ends the comparison. One of the base's alone does not, because the head may be its repair:
    it is kept in `base_problem`, and the base goes on giving whatever metrics it can.
    """

    def __init__(self, benchmark: Benchmark, base: Side, head: Side) -> None:
        self._benchmark = benchmark
        self._base, self._head = base, head
        self._orders: list[Sequence[Side]] = []
        self._cases: dict[str, Case | None] = {}  # by metric; emptied if selecting them does not work
        self._is_first = True
        self.planner = Planner(benchmark)
        self.notes: dict[str, None] = {}
        self.unwritten: dict[str, None] = {}  # `results` patterns for which the head wrote no file
        self.spent = TimeSpent()
        self.torch_loops: set[str] = set()
        self.base_problem = Unmeasurable(base.setup_problem, {}) if base.setup_problem else None

    def next(self, wanted: Collection[str] | None) -> Pair:
        """`wanted` names the metrics that still matter, if not all do."""
        # A loop may have to run in full for the sake of a metric that is not its own.
        loops = wanted if wanted is not None and set(wanted) <= set(self.planner.loops) else None
        played = self._play_until_it_fits(self._next_order(), loops)
        if played.broken == "base" and "head" not in played.records:  # whether the head works decides whose fault it is
            alone = self._play([self._head], replace(self.planner.plan(loops), starts_together=False))
            played = PairResult(played.records | alone.records, alone.broken or "base")
        if played.broken == "head":
            record = played.records["head"]
            too = "; it fails on the base too" if played.records.get("base", ProcessRecord()).status else ""
            raise Unmeasurable(_how_it_broke(record) + too, self._salvage(self._head, record), record.output)
        head = self._read(self._head, played.records["head"], {})
        base = self._read_base(played, head)
        if not played.broken:
            self._learn(played, head)
        if self._is_first:
            self._cases, self._is_first = {name: metric.case for name, metric in head.items()}, False
        return Pair(base, head) if loops is None else _only(loops, base, head)

    def selection(self, wanted: Collection[str]) -> str | None:
        """A command that runs just the benchmarks of these metrics, if their tool allows."""
        cases = [case for name in wanted if (case := self._cases.get(name))]
        return narrowed(self._benchmark.command, cases) if len(cases) == len(wanted) else None

    def next_selected(self, command: str, wanted: Collection[str]) -> Pair | None:
        """None if the command does not give what is wanted. No selection is offered after that."""
        played = self._play(self._next_order(), self.planner.plan(None), command)
        base, head = (
            self._salvage(side, played.records.get(side.name, ProcessRecord())) for side in (self._base, self._head)
        )
        if played.broken or not set(wanted) <= base.keys() & head.keys():
            self._cases = {}
            self._head.watchdog.say("Selecting benchmarks did not work, so the whole command runs")
            return None
        self._learn(played, head)
        return _only(wanted, base, head)

    def once(self) -> Run:
        """The head alone, with no runner in its loops."""
        results.clear(self._benchmark, self._head)
        with self._head.start(self._benchmark.command, keep=True) as process:
            status, seconds = process.wait(), time.perf_counter() - process.started
        record = ProcessRecord(status, process.output, seconds)
        if status:
            raise Unmeasurable(_how_it_broke(record), self._salvage(self._head, record), record.output)
        return self._read(self._head, record, {})

    def profile(self, loop: str) -> tuple[Operator, ...]:
        plan = PairPlan(
            {loop: _PROFILED}, ONE_TURN, self.planner.side_by_side, self.planner.starts_together, profiles=True
        )
        played = play_pair((self._base, self._head), self._benchmark, plan)
        return () if played.broken else grown_operators(played.records["base"], played.records["head"], loop)

    def _next_order(self) -> Sequence[Side]:
        """Each two pairs have both orders, so that an effect of going first cancels and looks like no change."""
        self._orders = self._orders or random.sample([(self._base, self._head), (self._head, self._base)], 2)
        return self._orders.pop()

    def _play_until_it_fits(self, order: Sequence[Side], loops: Collection[str] | None) -> PairResult:
        """Side by side, unless there is no room for two, or the base crashes in a turn and cuts the head short."""
        played = self._play(order, self.planner.plan(loops))
        if played.broken and self._lacked_room(played):
            self._note("Two processes did not fit side by side, so the sides took whole runs instead of turns.")
        elif played.broken == "base" and played.was_crowded and played.records["base"].turns:
            self.base_problem = self.base_problem or self._broken_base(played.records["base"], {})
        else:
            return played
        self.planner.side_by_side = self.planner.starts_together = False
        return self._play(order, self.planner.plan(loops))

    def _play(self, order: Sequence[Side], plan: PairPlan, command: str | None = None) -> PairResult:
        for side in order:
            results.clear(self._benchmark, side)
        return play_pair(order, self._benchmark.model_copy(update={"command": command} if command else {}), plan)

    def _broken_base(self, record: ProcessRecord, head: Run) -> Unmeasurable:
        return Unmeasurable(self._base.blame(_how_it_broke(record)), head, record.output)

    def _learn(self, played: PairResult, head: Run) -> None:
        records = played.records.values()
        turns = [turn for record in records for loop in record.turns.values() for turn in loop]
        own = sum(record.own_seconds for record in records)
        self.spent.measuring += sum(turn.seconds for turn in turns) if turns else own
        self.spent.start_up += own if turns else 0
        self.planner.learn(played, own + sum(record.sandboxing for record in records))
        self.torch_loops |= played.torch_loops
        # Starting both at once disturbs nothing, provided that only the loops time anything.
        only_loops_time = all(name in self.planner.loops for name, metric in head.items() if is_speed(metric.unit))
        self.planner.starts_together = self.planner.side_by_side and bool(turns) and only_loops_time
        if played.fewest_steps and played.fewest_steps < _FEW_STEPS:
            self._note(
                f"The budget allowed under {_FEW_STEPS} steps a process, so work done only now and then may be missed."
            )
        if played.loops_with_workers:
            self._note("The benchmark has background workers, so the sides took whole runs instead of turns.")

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes[text] = None
            self._head.watchdog.say(text)

    def _lacked_room(self, played: PairResult) -> bool:
        record = played.records[str(played.broken)]
        return played.was_crowded and (record.status in _KILLED or bool(_NO_ROOM.search(record.output)))

    def _salvage(self, side: Side, record: ProcessRecord) -> Run:
        try:
            return results.collect(self._benchmark, side, record).metrics
        except UnreadableResult:
            return {}

    def _read_base(self, played: PairResult, head: Run) -> Run:
        record = played.records["base"]
        if played.broken:
            problem = self._broken_base(record, head)
        else:
            try:
                return self._read(self._base, record, head)
            except Unmeasurable as unreadable:
                problem = unreadable
        self.base_problem = self.base_problem or problem
        return self._salvage(self._base, record)

    def _read(self, side: Side, record: ProcessRecord, head: Run) -> Run:
        try:
            run, failed, left_out, unwritten = results.collect(self._benchmark, side, record)
        except UnreadableResult as error:
            raise Unmeasurable(
                side.blame(f"the benchmark's result cannot be read: {error}"), head, record.output
            ) from error
        if failed:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in list(failed.items())[:5])
            raise Unmeasurable(side.blame(f"a benchmark gave no result ({reasons})"), head or run, record.output)
        if not run:
            raise Unmeasurable(
                side.blame("the benchmark reported no metric that Pacegate can read"), head, record.output
            )
        if unwritten and side.name == "base":
            raise Unmeasurable(side.blame(f"the benchmark wrote no file {unwritten[0]}"), head, record.output)
        self.unwritten |= dict.fromkeys(unwritten)
        if left_out and side is self._head and self._is_first:
            names = ", ".join(left_out[:5]) + (f" and {len(left_out) - 5:,} more" if len(left_out) > 5 else "")
            self._note(f"Left out, since the config gives no direction for it: {names}.")
        return run


def _only(wanted: Collection[str], *runs: Run) -> Pair:
    base, head = ({name: metric for name, metric in run.items() if name in wanted} for run in runs)
    return Pair(base, head, is_whole=False)


def _how_it_broke(record: ProcessRecord) -> str:
    if record.status:
        return f"the benchmark {ending(record.status)}"
    return "the benchmark left a pacegate_bench.steps loop early; give the loop a count instead"
