"""Plays one pair: a fresh process of each side, which do the same steps of each loop."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from pacegate_runner.measure.benchmark_process import BenchmarkProcess, LeftLoop, Loop, ProcessRecord, WarmUp, playing
from pacegate_runner.measure.interleave import take_turns
from pacegate_runner.measure.pacing import LoopBudget, Pacing
from pacegate_runner.measure.pair_log import PairLog
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side

# Each turn ends with a sync, which would hide the cost of a new one if turns were only a few steps.
_ASYNCHRONOUS_STEPS = 10
# A loader works ahead while the other side has its turn, or the warm-up stalls. Only a long run uses that lead up.
_STEPS_FOR_A_WORKER = 200


@dataclass(frozen=True)
class PairPlan:
    portions: Mapping[str, LoopBudget]
    other_loops: LoopBudget
    side_by_side: bool = True  # both are alive at once, and take turns
    starts_together: bool = False
    profiles: bool = False


@dataclass
class PairResult:
    records: dict[str, ProcessRecord] = field(
        default_factory=dict
    )  # by side; one that was cut short by a crash has none
    broken: str | None = None  # the side that crashed or broke out of a loop
    was_crowded: bool = False  # two processes were alive when it did
    loops_with_workers: set[str] = field(default_factory=set)
    fewest_steps: int | None = None  # in a loop that the budget cut short
    torch_loops: set[str] = field(default_factory=set)


class _Crashed(Exception):
    pass


def play_pair(sides: Sequence[Side], benchmark: Benchmark, plan: PairPlan) -> PairResult:
    """The sides start in the order given. A command that has no loop simply runs on one, then on the other."""
    return _Pair(benchmark, plan).play(sides)


class _Pair:
    def __init__(self, benchmark: Benchmark, plan: PairPlan) -> None:
        self._benchmark = benchmark
        self._plan = plan
        self._played = PairResult()
        self._schedules: dict[str, list[int]] = {}  # each loop's steps, turn by turn, for a side that comes later

    def play(self, sides: Sequence[Side]) -> PairResult:
        for group in [sides] if self._plan.side_by_side else [[side] for side in sides]:
            if self._played.broken is None:
                self._play_together(group)
        return self._played

    def _play_together(self, sides: Sequence[Side]) -> None:
        records = {side.name: ProcessRecord() for side in sides}
        players: list[BenchmarkProcess] = []
        log = PairLog(sides[0].watchdog)
        with ExitStack() as stack:
            try:
                for side in sides:
                    players.append(stack.enter_context(playing(side, self._benchmark, records[side.name], log)))
                    if not self._plan.starts_together:
                        self._advance(players[-1])
                for player in players if self._plan.starts_together else ():
                    self._advance(player)
                while waiting := [player for player in players if player.loop]:
                    self._next_loop(waiting)
            except LeftLoop as left:
                left.args[0].wind_down()
                self._played.broken = left.args[0].side.name
            except _Crashed as crashed:
                self._played.broken = crashed.args[0].side.name
        self._played.was_crowded = any(not each.has_ended and each.side.name != self._played.broken for each in players)
        complete = (each for each in players if each.side.name == self._played.broken or each.has_ended)
        self._played.records |= {player.side.name: player.record for player in complete}

    def _advance(self, player: BenchmarkProcess) -> None:
        player.advance()
        if player.record.status:
            raise _Crashed(player)

    def _next_loop(self, waiting: list[BenchmarkProcess]) -> None:
        if len({player.loop for player in waiting}) > 1:
            # A loop was added or moved. One that the other side has done goes first, or else the head's.
            waiting = [max(waiting, key=lambda each: (_loop_of(each).name in self._schedules, each.side.name))]
        loop, warm, warmth = _loop_of(waiting[0]), [], []
        for player in waiting:
            warmth.append(player.warm_up(self._plan.profiles))
            warm.append(player)
            if warmth[-1].in_torch:
                self._played.torch_loops.add(loop.name)
            if warmth[-1].workers:
                self._played.loops_with_workers.add(loop.name)
            if loop.name in self._played.loops_with_workers or loop.name in self._schedules:
                while warm:  # the newest first, before its loader has had a pause in which to get ahead
                    self._measure([warm.pop()], loop, warmth)
        if warm:
            self._measure(warm, loop, warmth)
        for player in waiting:
            player.leave(loop.name)
            self._advance(player)

    def _measure(self, players: Sequence[BenchmarkProcess], loop: Loop, warmth: Sequence[WarmUp]) -> None:
        if loop.name in self._schedules:
            for steps in _capped(self._schedules[loop.name], loop.count):
                players[0].turn(loop.name, steps)
            return
        portion = self._plan.portions.get(loop.name, self._plan.other_loops)
        is_asynchronous = any(each.asynchronous for each in warmth)
        pacing = Pacing(
            replace(portion, steps=max(portion.steps, _STEPS_FOR_A_WORKER * max(each.workers for each in warmth))),
            count=loop.count,
            shortest=_ASYNCHRONOUS_STEPS if is_asynchronous else 1,
            is_alone=len(players) == 1,
            rallies=len(players) == 2 and not is_asynchronous,
        )
        schedule = self._schedules[loop.name] = take_turns(players, loop.name, pacing)
        if loop.count is None and sum(schedule) < portion.steps:
            self._played.fewest_steps = min(self._played.fewest_steps or portion.steps, sum(schedule))


def _capped(schedule: list[int], count: int | None) -> list[int]:
    """A loop with a count of its own does just that many, whatever the other side did."""
    return schedule if count is None or count == sum(schedule) else [count]


def _loop_of(player: BenchmarkProcess) -> Loop:
    assert player.loop is not None
    return player.loop
