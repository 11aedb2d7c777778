"""Joins both sides' times by stack, for the differential flame graph."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from pacegate_runner.diagnose.costs import Cost, Frame, Frames
from pacegate_runner.diagnose.growth import Amounts
from pacegate_runner.diagnose.lines import Lines
from pacegate_runner.protocol.diagnosis import DEPTH_LIMIT, STACKS_LIMIT, Stack

_REST = ("other",)


def flame_stacks(base: Iterable[Cost], head: Iterable[Cost], lines: Lines, room: int) -> tuple[Stack, ...]:
    """Return the stacks that take most time or differ most, within `room` characters, and one for all the rest."""
    totals: dict[tuple[str, ...], Amounts] = defaultdict(Amounts)

    @cache
    def labels(stack: Frames, name: str) -> tuple[str, ...]:
        every = [*(_label(frame, lines) for frame in stack), *([name[:200]] if name else [])] or list(_REST)
        return tuple(every if len(every) <= DEPTH_LIMIT else [*every[:5], "…", *every[6 - DEPTH_LIMIT :]])

    for cost in base:
        totals[labels(lines.from_base(cost.stack), cost.name)].base += cost.seconds
    for cost in head:
        totals[labels(cost.stack, cost.name)].head += cost.seconds
    rest = totals.pop(_REST, Amounts())
    kept: list[tuple[tuple[str, ...], Amounts]] = []
    for frames, each in sorted(totals.items(), key=lambda item: -item[1].head - 5 * abs(item[1].growth)):
        room -= sum(len(frame) + 3 for frame in frames) + 80
        if room >= 0 and len(kept) < STACKS_LIMIT - 1:
            kept.append((frames, each))
        else:
            rest = Amounts(rest.base + each.base, rest.head + each.head)
    kept += [(_REST, rest)] if rest.base or rest.head else []
    return tuple(Stack(frames=frames, base_seconds=each.base, head_seconds=each.head) for frames, each in kept)


def _label(frame: Frame, lines: Lines) -> str:
    """Name a line. One that only the base has is named after the line that took its place."""
    hunk = lines.edit(frame.place)
    location = lines.location(frame._replace(line=hunk.new_start) if hunk and frame.line < 0 else frame)
    if location is None:
        return f"{frame.function} ({frame.path})"[-200:]
    return f"{location.function} ({location.path}:{location.line})"[-200:]
