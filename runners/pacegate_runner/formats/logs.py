"""Helpers for searching a log by line. All run in linear time, however long the log or the line."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from pacegate_runner.formats.metric import UnreadableResult

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")
_PREFIXES = re.compile(
    r"""^(?:
        \[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d++)?(?:Z|[-+]\d\d:?\d\d)?\]?[ ]  # a time
      | \[(?:rank|default)[ ]?\d++\]:?[ ]?                                                 # torchrun
      | \[\d++,\d++\]<std(?:out|err)>:                                                     # mpirun
      | [ ]{0,3}\d{1,4}:[ ]                                                                # srun --label
    )++""",
    re.MULTILINE | re.VERBOSE,
)
_DECODER = json.JSONDecoder()


class Line(NamedTuple):
    number: int
    start: int
    text: str

    @property
    def place(self) -> str:
        return f"line {self.number}"


def plain(text: str) -> str:
    """Strip colour codes, and put each frame of a progress bar on its own line."""
    return _TERMINAL_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def without_prefixes(text: str) -> str:
    """Strip the time or rank that launchers and CI systems put before each line, to keep it out of metric names."""
    return _PREFIXES.sub("", text)


def lines_with(text: str, *markers: str) -> Iterator[Line]:
    if not any(marker in text for marker in markers):  # many times faster than the search below
        return
    any_marker = re.compile("|".join(map(re.escape, markers)))
    number, start, end = 1, 0, 0
    while found := any_marker.search(text, end):
        previous, start = start, text.rfind("\n", 0, found.start()) + 1
        number += text.count("\n", previous, start)
        end = end_of_line(text, found.end())
        yield Line(number, start, text[start:end])


def lines_from(text: str, line: Line) -> Iterator[Line]:
    """Yield the lines after `line`."""
    number, start = line.number + 1, line.start + len(line.text) + 1
    while start < len(text):
        end = end_of_line(text, start)
        yield Line(number, start, text[start:end])
        number, start = number + 1, end + 1


def sections(text: str, marker: str) -> Iterator[tuple[Line, Iterator[Line]]]:
    """Yield each line that has the marker, with the lines that follow it up to the next such line."""
    for line in lines_with(text, marker):
        yield line, takewhile(lambda each: marker not in each.text, lines_from(text, line))


def end_of_line(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def records_after(text: str, marker: str) -> Iterator[tuple[str, Any]]:
    """Yield the place and the JSON object after each marker. Processes that share a pipe may put several on a line."""
    for line in lines_with(text, marker):
        pieces = line.text.split(marker)
        for before, piece in pairwise(pieces):
            # A quoted marker is source code, echoed by a traceback or by `set -x`.
            if before.endswith(("'", '"')) or not piece.lstrip().startswith("{"):
                continue
            try:
                yield line.place, _DECODER.raw_decode(piece.lstrip())[0]
            except (ValueError, RecursionError):
                raise UnreadableResult(
                    f"{line.place}: what follows {marker} is not valid JSON: {piece.strip()[:200]!r}. "
                    "Print one whole JSON object, on one line"
                ) from None
