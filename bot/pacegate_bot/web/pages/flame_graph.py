"""Lays out a differential flame graph, with callers above their callees. Horizontal positions are percentages.

Each stack is as wide as its time on the slower side, so that both new and removed work show.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from pacegate_bot.messages.build.diagnoses import milliseconds

_BOX_LIMIT = 500
_NARROWEST = 0.3  # percent
_CHARACTER = 8  # pixels
_LONGEST = 1e12  # seconds, so that no sum overflows
# A smaller change is within the noise of one profile.
_OF_THE_WHOLE, _OF_ITS_OWN = 0.01, 0.04
_MUCH = 1 / 3  # of a frame's time


@dataclass(eq=False)
class _Frame:
    name: str
    parent: "_Frame | None" = None
    base: float = 0
    head: float = 0
    width: float = 0
    children: dict[str, "_Frame"] = field(default_factory=dict)

    @property
    def growth(self) -> float:
        return self.head - self.base

    @property
    def callees(self) -> list["_Frame"]:
        """The children, with the one that grew most first."""
        return sorted(self.children.values(), key=lambda each: -each.growth)

    @property
    def callers(self) -> list["_Frame"]:
        return [*self.parent.callers, self.parent] if self.parent else []

    def walk(self) -> Iterator["_Frame"]:
        yield self
        for callee in self.callees:
            yield from callee.walk()


@dataclass(frozen=True)
class Box:
    number: int  # identifies its frame, at any zoom
    row: int
    x: float
    width: float
    trend: Literal["much-slower", "slower", "faster", "same"]
    description: str
    label: str
    change: str = ""  # follows the label, where there is room

    def fits(self, pixels: int) -> bool:
        """Whether the label and the change fit in a graph this wide. A figure that is cut off would mislead."""
        return len(f" {self.label} {self.change}") * _CHARACTER <= self.width / 100 * pixels


@dataclass(frozen=True)
class FlameGraph:
    boxes: Sequence[Box]  # each caller is followed by its callees
    zoom: int  # the number of the frame that fills the width; 0 is the whole

    @property
    def rows(self) -> int:
        return max(box.row for box in self.boxes) + 1


def flame_graph(stacks: Sequence[Mapping[str, Any]], per: str, zoom: int = 0) -> FlameGraph | None:
    """Lay out the frame numbered `zoom` with its callers and callees. Returns None if the stacks took no time."""
    root = _merged(stacks, f"one {per}")
    if not root.width:
        return None
    frames = list(root.walk())
    numbers = {frame: number for number, frame in enumerate(frames)}
    top = frames[zoom] if 0 <= zoom < len(frames) else root
    places = [(frame, row, 0.0, 100.0) for row, frame in enumerate(top.callers)]
    places += _places(top, len(places), 0, 100)
    kept = {place[0] for place in sorted(places, key=lambda place: (-place[3], place[1]))[:_BOX_LIMIT]}
    boxes = [_box(frame, numbers[frame], root, row, x, width) for frame, row, x, width in places if frame in kept]
    return FlameGraph(boxes, numbers[top])


def _merged(stacks: Sequence[Mapping[str, Any]], name: str) -> _Frame:
    root = _Frame(name)
    for stack in stacks:
        base, head = (min(stack[side], _LONGEST) for side in ("base_seconds", "head_seconds"))
        path = [root]
        for each in stack["frames"] if base or head else ():
            path.append(path[-1].children.get(each) or path[-1].children.setdefault(each, _Frame(each, path[-1])))
        for frame in path:
            frame.base, frame.head, frame.width = frame.base + base, frame.head + head, frame.width + max(base, head)
    return root


def _places(frame: _Frame, row: int, x: float, width: float) -> Iterator[tuple[_Frame, int, float, float]]:
    yield frame, row, x, width
    for callee in frame.callees:
        if (share := width * (callee.width / frame.width)) >= _NARROWEST:
            yield from _places(callee, row + 1, x, share)
        x += share


def _short(name: str) -> str:
    """Put first what tells a frame from its neighbours, since a narrow box shows only the start of its label."""
    if line := re.fullmatch(r"(\S+) \((?:.*/)?([^/]+:\d+)\)", name):
        return f"{line[2]} {line[1]}"
    return ".".join(name.split(".")[-2:]) if re.fullmatch(r"[\w.]+", name) else name


def _box(frame: _Frame, number: int, root: _Frame, row: int, x: float, width: float) -> Box:
    name, growth, longer = _short(frame.name), frame.growth, max(frame.base, frame.head)
    description = f"{frame.name}: {milliseconds(frame.base)} → {milliseconds(frame.head)} ms"
    box = partial(Box, number, row, round(x, 3), round(width, 3), description=description)
    if abs(growth) < max(_OF_THE_WHOLE * root.width, _OF_ITS_OWN * longer):
        return box("same", label=name)
    if growth < 0:
        return box("faster", label=f"▽ {name}", change=f"−{milliseconds(-growth)} ms")
    is_much = growth >= _MUCH * longer
    return box("much-slower" if is_much else "slower", label=f"▲ {name}", change=f"+{milliseconds(growth)} ms")
