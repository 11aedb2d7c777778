"""Alternates the warmed-up processes of a pair over the same steps of one loop.

Normally the runner thaws one process for a turn and freezes it again, which costs about a millisecond. Two
single-threaded processes need no freezing, so they hand off to each other directly, in much shorter slices.
"""

import math
import random
import time
from collections.abc import Sequence

from pacegate_runner.measure.benchmark_process import BenchmarkProcess, Turn
from pacegate_runner.measure.pacing import Pacing


def take_turns(processes: Sequence[BenchmarkProcess], name: str, pacing: Pacing) -> list[int]:
    """Run turns until the loop has had its share of the budget. Return the number of steps in each turn."""
    schedule: list[int] = []
    core = None
    while True:
        pacing.uses_handoff = pacing.uses_handoff and all(process.can_hand_off for process in processes)
        if not (steps := pacing.next_steps()):
            return schedule
        order, started = random.sample(processes, len(processes)), time.perf_counter()
        if pacing.uses_handoff:
            slice_steps = pacing.slice_steps()
            turns = _by_handoff(order, name, steps, slice_steps, core)
        else:
            slice_steps, turns = steps, _by_freezing(order, name, steps, core)
        steps, core = turns[0].steps, turns[-1].core
        measured = sum(turn.seconds for turn in turns)
        switching = time.perf_counter() - started - measured
        schedule.append(steps)
        pacing.note(steps, measured / len(processes), switching / len(processes), math.ceil(steps / slice_steps))


def _by_freezing(order: Sequence[BenchmarkProcess], name: str, steps: int, core: int | None) -> list[Turn]:
    turns = []
    for process in order:
        # Cores differ in speed from moment to moment, so each turn starts where the one before it ended.
        turns.append(process.turn(name, steps, core))
        core = turns[-1].core
    return turns


def _by_handoff(
    order: Sequence[BenchmarkProcess], name: str, steps: int, slice_steps: int, core: int | None
) -> list[Turn]:
    first, second = order[0].handoff(order[1], name, steps, slice_steps, core)
    behind = first.steps - second.steps  # not zero if the handoff ended early
    return [first, second, *(_by_freezing(order[1:], name, behind, second.core) if behind else ())]
