"""Picks the few torch operators and kernels that best explain a slowdown."""

from collections import defaultdict

from pacegate_runner.diagnose.traced_step import TracedStep
from pacegate_runner.protocol import Operator

_SHOWN = 5
_NOTICEABLE = 0.005  # of a step's time


def grown_operators(base: TracedStep, head: TracedStep) -> tuple[Operator, ...]:
    """Return the operators whose cost grew. Those called more often come first: counts are exact, times are noisy."""
    before, after = _totals(base), _totals(head)
    operators = [
        Operator(
            name=name[:200],
            base_calls=before.get(name, (0, 0))[0],
            head_calls=calls,
            base_seconds=before.get(name, (0, 0))[1],
            head_seconds=seconds,
        )
        for name, (calls, seconds) in after.items()
    ]
    operators.sort(key=lambda each: each.base_seconds - each.head_seconds)
    noticeable = _NOTICEABLE * sum(seconds for _, seconds in before.values())
    called_more = [each for each in operators if each.head_calls > each.base_calls]
    # A sync shows up as GPU idle time, not as its own time, so list a new operator however cheap it looks.
    new = [each for each in called_more if each.base_calls == 0]
    slower = [each for each in operators if each.head_seconds - each.base_seconds > noticeable]
    chosen = dict.fromkeys([*called_more[:2], *new[:2], *slower[:2], *called_more, *slower])
    return tuple(chosen)[:_SHOWN]


def _totals(step: TracedStep) -> dict[str, tuple[float, float]]:
    times = defaultdict(list)
    for cost in step.own_time:
        times[cost.name].append(cost.seconds)
    return {name: (len(each), sum(each)) for name, each in times.items()}
