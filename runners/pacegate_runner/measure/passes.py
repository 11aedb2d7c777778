"""What a process did in each pass of a loop, and the part of it that both sides have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated

from pydantic import Field

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Turn:
    steps: Annotated[int, Field(ge=0, lt=2**63)]
    seconds: Amount
    core: int | None  # the CPU core that it ended on
    work: Amount = 0
    paused: Amount = 0  # seconds for which a callback stopped the clock
    # The share of a pytest benchmark's time so far that a neighbour had its core; None unless it computes on its own.
    waiting: Annotated[float, Field(ge=0, lt=1)] | None = None
    has_left: bool = False  # the script left the loop in this turn


Passes = Sequence[Sequence[Turn]]


def lengths(passes: Passes) -> list[int]:
    """Return the number of timed steps in each pass."""
    return [sum(turn.steps for turn in turns) for turns in passes]


def shared_turns(own: Passes, other: Passes) -> Iterator[Turn]:
    """Yield the turns of each pass, up to the last step at which a turn ended on both sides."""
    for ours, theirs in zip(own, other, strict=False):
        ends = list(accumulate(turn.steps for turn in ours))
        last = max(set(ends).intersection(accumulate(turn.steps for turn in theirs)), default=0)
        yield from (turn for turn, end in zip(ours, ends, strict=True) if end <= last)
