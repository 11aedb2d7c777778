"""Says where in a benchmark's loop the process is, for code that runs inside a step."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Step:
    """One iteration of the loop. Set `work` if steps differ in size."""

    number: int
    work: float


class Position:
    """The current loop and step. The timer writes it once a turn, and the number is read from the loop's own `Step`."""

    __slots__ = ("earlier_steps", "is_timed", "loop", "step")

    def __init__(self) -> None:
        self.loop: str | None = None  # the loop's name; None outside its steps
        self.step = Step(-1, 0)
        self.is_timed = False  # whether the step counts towards the rate; a warm-up step does not
        self.earlier_steps = 0  # in all loops but the latest

    def begin_loop(self, step: Step) -> None:
        self.earlier_steps += self.number - step.number  # a loop that is run again already has steps
        self.step = step

    @property
    def number(self) -> int:
        """The step's number, from 0 at the loop's first warm-up step. It has no meaning outside a loop."""
        return self.step.number


position = Position()
