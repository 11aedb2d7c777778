"""NVIDIA's dllogger: its JSON lines and its console lines. Only the summary counts, the row whose step is empty."""

import re
from typing import Any

from pacegate_runner.formats import units
from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Failed, Sample
from pacegate_runner.formats.logs import lines_with, records_after
from pacegate_runner.formats.numerals import is_number, number
from pacegate_runner.protocol import Better

_GOALS: dict[str, Better] = {"MAXIMIZE": "higher", "MINIMIZE": "lower"}
_CONSOLE_LINE = re.compile(r"DLL \d{4}-\d\d-\d\d [\d:.+-]++ - (.*)")
# The step is `()` by default. NVIDIA's own examples print `Summary:` or nothing at all.
_SUMMARY = re.compile(r" *+(?:\(\)|\[\]|Summary:|(?=\S++ : ))(.*)")


def entries(log: str) -> Entries:
    metadata: dict[str, Any] = {}
    summary: dict[str, Any] = {}
    is_unfinished = False
    for _, record in records_after(log, "DLLL"):
        if record["type"] == "METADATA":
            metadata[record["metric"]] = record["metadata"]
        elif record["step"] == []:
            # A file that is appended to holds earlier runs, whose summaries end before this run's steps.
            summary = {} if is_unfinished else summary
            summary |= record["data"]
            is_unfinished = False
        elif record["step"] != "PARAMETER":
            is_unfinished = True
    if is_unfinished:
        yield Failed("summary", "the log ends without a summary row")
        return
    for key, value in summary.items():
        if value is None or is_number(value):
            about = metadata.get(key, {})
            yield _sample(key, number(value, key), about.get("unit") or "", _GOALS.get(about.get("GOAL")))


def printed_entries(log: str) -> Entries:
    for line in lines_with(log, "DLL "):
        if (row := _CONSOLE_LINE.search(line.text)) and (summary := _SUMMARY.match(row[1])):
            # `a : 1 ms b : 2` splits into `a`, `1 ms b` and `2`: each piece ends with the next one's key.
            key, *pieces = f"{summary[1]} end".split(" : ")
            for piece in pieces:
                value, unit, following = _parts(piece)
                if key.strip() and is_number(value):
                    yield _sample(key.strip(), number(value, line.place), unit, None)
                key = following


def _parts(piece: str) -> tuple[str, str, str]:
    """Split a piece into a value, its unit and the next key. A unit may be `None` or absent; a key may have spaces."""
    value, _, rest = piece.strip().partition(" ")
    first, _, others = rest.partition(" ")
    is_unit = first in ("None", "%", "") or "/" in first or units.is_known_word(first) or units.is_speed(first)
    if others and (is_unit or others.strip() == "end"):
        return value, first.removesuffix("None"), others
    return value, "", rest


def _sample(key: str, value: float, stated_unit: str, goal: Better | None) -> Sample:
    unit = stated_unit or unit_in(key)
    return Sample(key, value, unit, goal or direction(key, unit), supersedes=True, incidental=True)
