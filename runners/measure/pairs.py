"""Produces pair after pair of metrics, or says whose fault it is that there are none."""

import random
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from runners.formats.metric import UnreadableResult
from runners.formats.units import is_speed
from runners.measure import results
from runners.measure.pacing import ONE_TURN, Portion
from runners.measure.pair import Plan, Played, play_pair
from runners.measure.planner import Planner
from runners.measure.player import Record
from runners.measure.profiles import grown_operators
from runners.measure.results import Run
from runners.protocol import Benchmark, Operator
from runners.workspace.process import JobProblem, ending
from runners.workspace.side import Side

_NO_ROOM = re.compile(
    r"out of memory|OutOfMemory|MemoryError|_ALLOC_FAILED|busy or unavailable|address already in use", re.I
)
_KILLED = (-9, 137)  # as by the kernel, for memory
_FEW_STEPS = 100
_PROFILED = Portion(seconds=0, steps=100, limit=5)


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


class Pairs:
    def __init__(self, benchmark: Benchmark, base: Side, head: Side) -> None:
        self._benchmark = benchmark
        self._base, self._head = base, head
        self._orders: list[Sequence[Side]] = []
        self.planner = Planner(benchmark)
        self.notes: dict[str, None] = {}
        self.spent = TimeSpent()
        self.torch_loops: set[str] = set()

    def next(self, wanted: Collection[str] | None) -> tuple[Run, Run]:
        """The base's metrics and the head's. `wanted` names those that still matter, if not all do."""
        # Each two pairs have both orders, so that an effect of going first cancels instead of looking like a change.
        self._orders = self._orders or random.sample([(self._base, self._head), (self._head, self._base)], 2)
        order = self._orders.pop()
        # A loop may have to run in full for the sake of a metric that is not its own.
        loops = wanted if wanted is not None and set(wanted) <= set(self.planner.loops) else None
        played = self._play(order, self.planner.plan(loops))
        if played.broken and self._lacked_room(played):
            self.planner.side_by_side = self.planner.starts_together = False
            self._note("Two processes did not fit side by side, so the sides took whole runs instead of turns.")
            played = self._play(order, self.planner.plan(loops))
        if played.broken:
            raise self._blame(played)
        head = self._read(self._head, played.records["head"], {})
        base = self._read(self._base, played.records["base"], head)
        self._learn(played, head)
        return base, head

    def once(self) -> Run:
        """The head alone, with no runner in its loops."""
        results.clear(self._benchmark, self._head)
        with self._head.start(self._benchmark.command, keep=True) as process:
            status, seconds = process.wait(), time.perf_counter() - process.started
        record = Record(status, process.output, seconds)
        if status:
            raise Unmeasurable(_how_it_broke(record), self._salvage(record), record.output)
        return self._read(self._head, record, {})

    def profile(self, loop: str) -> tuple[Operator, ...]:
        plan = Plan({loop: _PROFILED}, ONE_TURN, self.planner.side_by_side, self.planner.starts_together, profiles=True)
        played = play_pair((self._base, self._head), self._benchmark, plan)
        return () if played.broken else grown_operators(played.records["base"], played.records["head"], loop)

    def _play(self, order: Sequence[Side], plan: Plan) -> Played:
        for side in order:
            results.clear(self._benchmark, side)
        return play_pair(order, self._benchmark, plan)

    def _learn(self, played: Played, head: Run) -> None:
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
            self._head.watch.say(text)

    def _lacked_room(self, played: Played) -> bool:
        record = played.records[str(played.broken)]
        return played.was_crowded and (record.status in _KILLED or bool(_NO_ROOM.search(record.output)))

    def _blame(self, played: Played) -> Unmeasurable:
        if played.broken == "base" and "head" not in played.records:
            # Whether the head works decides whose fault this is.
            alone = self._play([self._head], replace(self.planner.plan(None), starts_together=False))
            played = Played(played.records | alone.records, alone.broken or "base")
        record, head = played.records[str(played.broken)], self._salvage(played.records["head"])
        if played.broken == "base":
            return Unmeasurable(self._base.blame(_how_it_broke(record)), head, record.output)
        too = "; it fails on the base too" if played.records.get("base", Record()).status else ""
        return Unmeasurable(_how_it_broke(record) + too, head, record.output)

    def _salvage(self, record: Record) -> Run:
        try:
            return results.collect(self._benchmark, self._head, record)[0]
        except UnreadableResult:
            return {}

    def _read(self, side: Side, record: Record, head: Run) -> Run:
        try:
            run, failed = results.collect(self._benchmark, side, record)
            run = {name: results.in_unit(each, head[name].unit) if name in head else each for name, each in run.items()}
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
        return run


def _how_it_broke(record: Record) -> str:
    if record.status:
        return f"the benchmark {ending(record.status)}"
    return "the benchmark left a pacegate_bench.steps loop early; give the loop a count instead"
