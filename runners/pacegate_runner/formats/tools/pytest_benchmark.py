"""pytest-benchmark's JSON, and its console table."""

import re
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any

from pacegate_runner.formats.entries import Entries, Sample, secondary
from pacegate_runner.formats.logs import sections
from pacegate_runner.formats.metric import Case, UnreadableResult
from pacegate_runner.formats.numerals import is_number, number

_HEADING = re.compile(r"Name \(time in (\w++)\)")
_BETWEEN_CELLS = re.compile(r" {2,}+")


def recognises(document: Any) -> bool:
    match document:
        case {"benchmarks": [{"stats": _}, *_]} | {"benchmarks": list(), "machine_info": dict()}:
            return True
    return False


def entries(document: Any) -> Entries:
    for benchmark in document["benchmarks"]:
        name = benchmark["fullname"]  # `name` repeats from file to file
        case = Case("pytest", name)
        yield Sample(name, number(benchmark["stats"]["median"], name), "s", "lower", case=case)
        for key, value in (benchmark.get("extra_info") or {}).items():
            if not isinstance(value, str) and is_number(value):
                yield replace(secondary(f"{name}:{key}", number(value, name), key), case=case)


def printed_entries(log: str) -> Entries:
    """Read the console tables, one for each group and unit. A cell is a figure with commas, then a ratio."""
    names = set()
    for heading, below in sections(log, "Name (time in "):
        first, *columns = _BETWEEN_CELLS.split(heading.text.strip())
        column = next((columns.index(each) for each in ("Median", "Mean") if each in columns), None)
        if not (unit := _HEADING.fullmatch(first)) or column is None:
            continue
        for row in takewhile(lambda line: not line.text.startswith("---"), islice(below, 1, None)):
            cells = _BETWEEN_CELLS.split(row.text.strip())
            if not (name := "  ".join(cells[: -len(columns)])):
                raise UnreadableResult(f"{row.place}: pytest-benchmark's table is cut short")
            if name in names:
                raise UnreadableResult(
                    f"pytest-benchmark's table has two tests named {name}. Add `--benchmark-name=long` to the command"
                )
            names.add(name)
            figure = cells[column - len(columns)].partition(" ")[0].replace(",", "")
            yield Sample(name, number(figure, row.place), unit[1], "lower", case=Case("pytest", name))
