"""What a format's reader yields, before repeats are collapsed and hints applied."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.metric import Case
from pacegate_runner.protocol import Better


@dataclass(frozen=True, slots=True)
class Sample:
    """One number as the tool reported it. Samples of one name and origin become their median."""

    name: str
    value: float
    unit: str
    better: Better | None
    supersedes: bool = False  # a running figure, such as a loss: it replaces the samples before it
    incidental: bool = False  # with no direction it is left out, where any other sample is an error
    case: Case | None = None
    aside: bool = False  # not the result, so it is left out unless the config names it or gives it a direction
    origin: Hashable = None  # tells different things of one name apart; all but the first get a number, as in `a (2)`


@dataclass(frozen=True, slots=True)
class Failed:
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Skipped:
    name: str


def aside(name: str, value: float, key: str, unit: str = "") -> Sample:
    """A figure beside the result. Its key, which ends its name, may tell its unit and direction."""
    return Sample(name, value, unit or unit_in(key), direction(key, unit), incidental=True, aside=True)


Entry: TypeAlias = Sample | Failed | Skipped
Entries: TypeAlias = Iterator[Entry]
