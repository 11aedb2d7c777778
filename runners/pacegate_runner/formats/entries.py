"""The entries that a format's reader yields, before repeats are merged and the config is applied."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.metric import Case
from pacegate_runner.protocol import Better


@dataclass(frozen=True, slots=True)
class Sample:
    """One number as the tool reported it. Samples with the same name and origin are reduced to their median."""

    name: str
    value: float
    unit: str
    better: Better | None
    supersedes: bool = False  # a running figure, such as a loss: it replaces the samples before it
    incidental: bool = False  # if its direction is unknown, it is left out instead of being an error
    case: Case | None = None
    secondary: bool = False  # not the main result: left out unless the config names it or gives it a direction
    origin: Hashable = None  # distinguishes results that share a name; all but the first are numbered, as in `a (2)`


@dataclass(frozen=True, slots=True)
class Failed:
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Skipped:
    name: str


def secondary(name: str, value: float, key: str, unit: str = "") -> Sample:
    """Build a secondary sample. Its unit and direction are inferred from `key`, the last part of its name."""
    return Sample(name, value, unit or unit_in(key), direction(key, unit), incidental=True, secondary=True)


Entry: TypeAlias = Sample | Failed | Skipped
Entries: TypeAlias = Iterator[Entry]
