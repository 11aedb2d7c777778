"""The unit of every explanation: something that a stack of the project's lines did, how often, and for how long."""

from dataclasses import dataclass
from typing import NamedTuple

Place = tuple[str, int]  # a path and a line


class Frame(NamedTuple):
    path: str  # from the repository's root
    line: int
    function: str = ""
    first_line: int = 0  # the function's; 0 if unknown

    @property
    def place(self) -> Place:
        return self.path, self.line


Frames = tuple[Frame, ...]  # outermost first


@dataclass(frozen=True, slots=True)
class Cost:
    stack: Frames
    name: str  # an operator, a library's function, or a reason; "" for the last frame's own code
    calls: float = 0
    seconds: float = 0
