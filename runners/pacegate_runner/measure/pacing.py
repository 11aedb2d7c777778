"""How many steps the next turn has, and when a loop has had enough."""

import math
from dataclasses import dataclass

# Short turns cancel more of the machine's changing speed, so they are as short as the cost of switching allows.
_SWITCHING_SHARE = 0.02
_SHORTEST_SECONDS = 0.01
_WHOLE_RUN_SECONDS = 1.0
_RALLY_SECONDS = 0.25
_SHORTEST_STROKE_SECONDS = 0.003  # with less, refilling the caches would show in the rate
_TELLING_STROKES = 8  # a rally of fewer says little about the cost of one


@dataclass(frozen=True)
class LoopBudget:
    """How long one process spends in one loop: `seconds` and `steps` at least, but never beyond `limit` seconds."""

    seconds: float
    steps: int
    limit: float


ONE_TURN = LoopBudget(seconds=0, steps=0, limit=0)


@dataclass
class Pacing:
    portion: LoopBudget
    count: int | None  # the loop's own, which overrides the portion
    shortest: int
    is_alone: bool
    rallies: bool = False  # the sides hand over to each other within a turn
    _turns: int = 0
    _steps: int = 0
    _seconds: float = 0
    _switching: float = 0
    _strokes: int = 0
    _handing_over: float = 0

    def note(self, steps: int, seconds: float, switching: float, strokes: int = 1) -> None:
        if strokes >= _TELLING_STROKES:
            self._strokes += strokes
            self._handing_over += switching
        self._turns += 1
        self._steps += steps
        self._seconds += seconds
        self._switching += switching

    def next_steps(self) -> int:
        """0 at the end."""
        if self.count is not None:
            return min(self._steps_in(math.inf), self.count - self._steps)
        if not self._turns:
            return self.shortest
        portion = self.portion
        for_steps = (portion.steps - self._steps) * self._seconds / self._steps
        left = min(max(portion.seconds - self._seconds, for_steps), portion.limit - self._seconds)
        return self._steps_in(left) if left > 0 else 0

    def stroke(self) -> int:
        """The steps that one side does before it hands over, within a rally."""
        seconds = max(self._handing_over / max(self._strokes, 1) / _SWITCHING_SHARE, _SHORTEST_STROKE_SECONDS)
        return max(1, round(seconds * self._steps / max(self._seconds, 1e-9)))

    def _steps_in(self, seconds_left: float) -> int:
        if not self._turns:
            return self.shortest
        if self.is_alone or self.rallies:
            turn = _WHOLE_RUN_SECONDS if self.is_alone else _RALLY_SECONDS
        else:
            turn = max(self._switching / self._turns / _SWITCHING_SHARE, _SHORTEST_SECONDS)
        steps = math.ceil(min(turn, seconds_left) * self._steps / max(self._seconds, 1e-9))
        return max(self.shortest, min(steps, 10 * self._steps))  # the first turns say little of the pace
