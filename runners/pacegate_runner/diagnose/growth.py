"""Adds up both sides' costs by the line that is blamed for each, and sets a rewritten line against what it replaced."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from pacegate_runner.diagnose.blame import Blame
from pacegate_runner.diagnose.costs import Cost, Frame, Place
from pacegate_runner.diagnose.lines import Lines

NOWHERE: Place = ("", 0)  # for costs with no frame of the project


@dataclass
class Amounts:
    base: float = 0
    head: float = 0

    @property
    def growth(self) -> float:
        return self.head - self.base


@dataclass
class LineCosts:
    """The calls or the seconds of one line."""

    frame: Frame | None
    by_name: dict[str, Amounts] = field(default_factory=lambda: defaultdict(Amounts))

    @property
    def total(self) -> Amounts:
        every = self.by_name.values()
        return Amounts(sum(each.base for each in every), sum(each.head for each in every))

    @property
    def most_grown(self) -> str:
        return max(self.by_name, key=lambda name: self.by_name[name].growth)


def by_line(
    base: Sequence[Cost], head: Sequence[Cost], lines: Lines, amount: Callable[[Cost], float]
) -> dict[Place, LineCosts]:
    """Return each line's costs, in the checkout's numbering."""
    found: dict[Place, LineCosts] = {}
    from_base = cache(lines.from_base)
    in_head = cache(Blame(lines, (from_base(cost.stack) for cost in base)).frame)
    in_base = cache(Blame(lines, (cost.stack for cost in head)).frame)

    def amounts(frame: Frame | None, name: str) -> Amounts:
        return found.setdefault(frame.place if frame else NOWHERE, LineCosts(frame)).by_name[name]

    for cost in head:  # first, so that a line keeps the head's frame
        amounts(in_head(cost.stack), cost.name).head += amount(cost)
    for cost in base:
        amounts(in_base(from_base(cost.stack)), cost.name).base += amount(cost)
    edited = [
        (hunk, name, each)
        for place, line in found.items()
        if (hunk := lines.edit(place))
        for name, each in line.by_name.items()
    ]
    _settle(((hunk, name), each) for hunk, name, each in edited)  # a line was edited or split
    _settle((name, each) for _, name, each in edited if name)  # work moved into another function
    _settle((hunk, each) for hunk, _, each in edited)  # one call replaced another
    _settle((None, each) for _, name, each in edited if not name)  # plain Python moved into another function
    return found


def _settle(entries: Iterable[tuple[Hashable, Amounts]]) -> None:
    """Within each group, move the base's amounts from the entries that shrank to those that grew."""
    groups = defaultdict(list)
    for key, amounts in entries:
        groups[key].append(amounts)
    for group in groups.values():
        grown = sum(each.growth for each in group if each.growth > 0)
        shrunk = -sum(each.growth for each in group if each.growth < 0)
        for each in group if (moved := min(grown, shrunk)) else ():
            each.base = max(each.base + moved * each.growth / (grown if each.growth > 0 else shrunk), 0)
