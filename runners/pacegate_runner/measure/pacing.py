"""Chooses the number of steps in each turn, and when a loop has been measured for long enough."""

import math
from dataclasses import dataclass

# Short turns cancel more drift in the machine's speed, so they are as short as the cost of switching allows.
_SWITCHING_SHARE = 0.02
_SHORTEST_SECONDS = 0.01
_WHOLE_RUN_SECONDS = 1.0
_HANDOFF_SECONDS = 0.25
_SHORTEST_SLICE_SECONDS = 0.003  # in shorter slices, refilling the CPU caches would distort the rate
_ENOUGH_SLICES = 8  # a handoff of fewer slices is a poor estimate of the cost of one switch
# A loop's budget grows with its first passes, so that later epochs count, but 90 of them cannot multiply it.
_BUDGETS_BY_PASS = (1, 1.5, 1.75, 2)


@dataclass(frozen=True)
class LoopBudget:
    """How long one process runs one loop: at least `seconds` and `steps`, but at most `limit` seconds."""

    seconds: float
    steps: int
    limit: float


ONE_TURN = LoopBudget(seconds=0, steps=0, limit=0)


@dataclass
class Pacing:
    """The state of one loop over all its passes. Call `begin_pass` before each."""

    budget: LoopBudget
    shortest: int  # the fewest steps in a turn
    is_alone: bool  # the other side is not interleaved with this one
    uses_handoff: bool = False  # the sides hand off to each other within a turn
    _passes: int = 0
    _last_step: int | None = None  # set by the pass's own count, which overrides the budget
    _turns: int = 0
    _steps: int = 0
    _seconds: float = 0
    _switching: float = 0
    _slices: int = 0
    _handoff_seconds: float = 0

    @property
    def steps(self) -> int:
        """The number timed so far."""
        return self._steps

    def begin_pass(self, count: int | None) -> None:
        self._passes += 1
        self._last_step = None if count is None else self._steps + count

    def note(self, steps: int, seconds: float, switching: float, slices: int = 1) -> None:
        if not steps:
            return
        if slices >= _ENOUGH_SLICES:
            self._slices += slices
            self._handoff_seconds += switching
        self._turns += 1
        self._steps += steps
        self._seconds += seconds
        self._switching += switching

    def next_steps(self) -> int:
        """Return the number of steps in the next turn, or 0 when the pass is done."""
        if self._last_step is not None:
            return max(min(self._steps_in(math.inf), self._last_step - self._steps), 0)
        if not self._turns:
            return self.shortest
        budget, share = self.budget, _BUDGETS_BY_PASS[min(self._passes, len(_BUDGETS_BY_PASS)) - 1]
        for_steps = (budget.steps * share - self._steps) * self._seconds / self._steps
        left = min(max(budget.seconds * share - self._seconds, for_steps), budget.limit - self._seconds)
        return self._steps_in(left) if left > 0 else 0

    def slice_steps(self) -> int:
        """Return the number of steps that one side runs before it hands off."""
        seconds = max(self._handoff_seconds / max(self._slices, 1) / _SWITCHING_SHARE, _SHORTEST_SLICE_SECONDS)
        return max(1, round(seconds * self._steps / max(self._seconds, 1e-9)))

    def _steps_in(self, seconds_left: float) -> int:
        if not self._turns:
            return self.shortest
        if self.is_alone or self.uses_handoff:
            turn = _WHOLE_RUN_SECONDS if self.is_alone else _HANDOFF_SECONDS
        else:
            turn = max(self._switching / self._turns / _SWITCHING_SHARE, _SHORTEST_SECONDS)
        steps = math.ceil(min(turn, seconds_left) * self._steps / max(self._seconds, 1e-9))
        return max(self.shortest, min(steps, 10 * self._steps))  # the first turns are a poor estimate of speed
