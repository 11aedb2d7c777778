"""Alternates the warmed-up processes of a pair over the same steps of one loop.

Normally the runner thaws one process for a turn and freezes it again, which costs about a millisecond. Two
single-threaded processes need no freezing, so they hand off to each other directly, in much shorter slices.
"""

import math
import random
import time
from collections.abc import Sequence

from pacegate_runner.measure.benchmark_process import BenchmarkProcess
from pacegate_runner.measure.pacing import Pacing
from pacegate_runner.measure.passes import Turn


def take_turns(processes: Sequence[BenchmarkProcess], name: str, pacing: Pacing) -> list[int]:
    """Run turns until the pass has had its share of the budget, or a side leaves it. Return each turn's steps."""
    schedule: list[int] = []
    core = None
    while True:
        pacing.uses_handoff = pacing.uses_handoff and all(process.can_hand_off for process in processes)
        left = [process.has_left for process in processes]
        if (any(left) if pacing.steps or schedule else all(left)) or not (steps := pacing.next_steps()):
            return schedule
        order, started = random.sample(processes, len(processes)), time.perf_counter()
        if pacing.uses_handoff:
            slice_steps = pacing.slice_steps()
            turns = _by_handoff(order, name, steps, slice_steps, core)
        else:
            slice_steps, turns = steps, _by_freezing(order, name, steps, core)
        has_left = any(turn.has_left for turn in turns)
        schedule.append(steps if has_left else turns[0].steps)
        steps, core = turns[0].steps, turns[-1].core
        measured = sum(turn.seconds for turn in turns)
        # A script that leaves its loop may run on before it says so, which is no cost of switching.
        switching = 0 if has_left else time.perf_counter() - started - measured - sum(turn.paused for turn in turns)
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
    if first.has_left or second.has_left:  # the other must come to the same end
        rests = ((process, steps - turn.steps) for process, turn in zip(order, (first, second), strict=True))
        return [first, second, *(process.turn(name, rest, second.core) for process, rest in rests if rest > 0)]
    behind = first.steps - second.steps  # not zero if the handoff ended early
    return [first, second, *(_by_freezing(order[1:], name, behind, second.core) if behind else ())]
