"""Has warm players do the same steps of one loop, turn by turn."""

import math
import random
import time
from collections.abc import Sequence

from pacegate_runner.measure.benchmark_process import BenchmarkProcess, Turn
from pacegate_runner.measure.pacing import Pacing


def take_turns(players: Sequence[BenchmarkProcess], name: str, pacing: Pacing) -> list[int]:
    """Returns the steps of each turn."""
    schedule: list[int] = []
    core = None
    while True:
        pacing.rallies = pacing.rallies and all(player.can_rally for player in players)
        if not (steps := pacing.next_steps()):
            return schedule
        order, started = random.sample(players, len(players)), time.perf_counter()
        stroke = pacing.stroke() if pacing.rallies else steps
        turns = _rally(order, name, steps, stroke, core) if pacing.rallies else _in_turn(order, name, steps, core)
        steps, core = turns[0].steps, turns[-1].core
        measured = sum(turn.seconds for turn in turns)
        switching = time.perf_counter() - started - measured
        schedule.append(steps)
        pacing.note(steps, measured / len(players), switching / len(players), math.ceil(steps / stroke))


def _in_turn(order: Sequence[BenchmarkProcess], name: str, steps: int, core: int | None) -> list[Turn]:
    turns = []
    for player in order:
        # Cores differ in speed from moment to moment, so each turn starts where the one before it ended.
        turns.append(player.turn(name, steps, core))
        core = turns[-1].core
    return turns


def _rally(order: Sequence[BenchmarkProcess], name: str, steps: int, stroke: int, core: int | None) -> list[Turn]:
    first, second = order[0].rally(order[1], name, steps, stroke, core)
    behind = first.steps - second.steps  # if the rally was broken off
    return [first, second, *(_in_turn(order[1:], name, behind, second.core) if behind else ())]
