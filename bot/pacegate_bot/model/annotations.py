"""A remark on one line of a file, which GitHub shows in a pull request's diff."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["notice", "warning", "failure"]


@dataclass(frozen=True)
class Annotation:
    """The title and the message are plain text, not Markdown."""

    path: str
    line: int
    level: Level
    message: str
    title: str = ""
