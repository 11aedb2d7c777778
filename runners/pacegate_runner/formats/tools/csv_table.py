"""A table in CSV, such as Triton's perf_report saves: a row's parameters come first, and then its results."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile
from operator import not_
from typing import NamedTuple

from pacegate_runner.formats import units
from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Failed, Sample, Skipped, secondary
from pacegate_runner.formats.metric import Hints, UnreadableResult
from pacegate_runner.formats.numerals import is_ambiguous, is_number, number
from pacegate_runner.formats.tools import llama_bench, timm
from pacegate_runner.protocol import Better

NAME = "CSV"

_LABELLED = re.compile(r"([^(\[]*+)[(\[](.*)[)\]]")  # `Triton (GB/s)`
_UNIT_COLUMNS = ("unit", "units", "time_unit")
_ABOUT_THE_RUN = re.compile(r"|unnamed: \d++|date|datetime|timestamp|commit|sha|host|hostname", re.IGNORECASE)
_SPREAD = re.compile(r"(?:.*[-_ ])?(?:min|max|std|stdev|stddev)|iterations|rounds", re.IGNORECASE)
_WHOLE = re.compile(r"-?\d++(?:[.,]0++)?")
_NO_VALUE = ("", "-", "n/a", "na", "none", "null")
_PRINTED_LIMIT = 1024 * 1024
_COLUMNS_LIMIT = 1000


class _Row(NamedTuple):
    place: str
    cells: list[str]


class _Column(NamedTuple):
    name: str
    unit: str
    better: Better | None
    is_labelled: bool


def entries(text: str) -> Entries:
    rows = _rows(text)
    # Above the heading there may be a title, and a spreadsheet pads it to the table's width.
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0
    start = next((index for index, row in enumerate(rows) if sum(map(bool, row.cells)) >= max(2, width - 1)), len(rows))
    if len(rows) - start < 2:
        raise UnreadableResult("the CSV has no heading with rows below it. Check that the tool finished writing it")
    yield from _table(rows[start].cells, rows[start + 1 :])


def printed_entries(log: str, hints: Hints) -> Entries:
    """Read a log as CSV, but only if all of it is one table that has a result with a known direction."""
    rows = []
    with suppress(UnreadableResult):
        rows = _rows(log) if len(log) < _PRINTED_LIMIT else []
    if len(rows) < 2 or len({len(row.cells) for row in rows}) > 1 or any(map(is_number, rows[0].cells)):
        return
    for index, heading in list(enumerate(rows[0].cells))[1:]:
        is_numeric = any(is_number(row.cells[index]) for row in rows[1:])
        if is_numeric and (hints.default_better or _column(heading).better):
            yield from _table(rows[0].cells, rows[1:])
            return


def _rows(text: str) -> list[_Row]:
    """Split the text with the separator that most lines have. The comma loses ties, since it may be a decimal mark."""
    lines = [line for line in text[:20_000].splitlines()[:50] if line.strip()]
    separator = max("\t;,", key=lambda each: sum(each in line for line in lines))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [_Row(f"line {reader.line_num}", [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UnreadableResult(f"line {reader.line_num}: damaged CSV ({error})") from None
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith(("#", "sep="))]


def _table(heading: list[str], rows: list[_Row]) -> Entries:
    heading = list(dropwhile(not_, reversed(heading)))[::-1]
    if len(heading) > _COLUMNS_LIMIT:
        raise UnreadableResult(f"the CSV has over {_COLUMNS_LIMIT:,} columns. Give each case a row of its own")
    for row in rows:
        if len(row.cells) < len(heading) or any(row.cells[len(heading) :]):
            raise UnreadableResult(
                f"{row.place}: the row has {len(row.cells)} cells and the heading {len(heading)}. "
                "Leave only the table in the file, and quote any cell that holds the separator"
            )
    if all(map(is_number, heading[1:])):
        raise UnreadableResult("the CSV's first row holds numbers. Put a heading above it that names the columns")
    rows = [row for row in rows if row.cells[: len(heading)] != heading]  # a file that is appended to repeats it
    records = [dict(zip(heading, row.cells, strict=False)) for row in rows]
    for tool in (timm, llama_bench):
        if tool.recognises(records):
            yield from tool.entries(records)
            return
    columns = [_column(each) for each in heading]
    keys, results = _roles(columns, rows)
    units_at = next((index for index, each in enumerate(heading) if each.lower() in _UNIT_COLUMNS), None)
    has_known = any(columns[index].better for index in results)
    seen: Counter[str] = Counter()
    for row in rows:
        label = ",".join(_parameter(columns[index], row.cells[index], index == keys[0]) for index in keys)
        seen[label] += 1
        for index in results:
            column, cell = columns[index], row.cells[index]
            name = ":".join(filter(None, (label, column.name)))
            unit = column.unit or (row.cells[units_at] if units_at is not None else "")
            if _SPREAD.fullmatch(column.name):
                if is_number(cell):
                    yield secondary(name, number(cell, row.place), "")
            elif cell.lower() in _NO_VALUE:  # as pandas writes NaN, which stands for a case that is not supported
                yield Skipped(name)
            elif not is_number(cell):
                yield Failed(name, f"its value is {cell!r}")
            else:
                better = column.better or direction(label if column.name.lower() == "value" else "", unit)
                sample = Sample(name, number(cell, row.place), unit, better, origin=(seen[label], index))
                yield replace(sample, incidental=has_known and not column.is_labelled)


def _column(heading: str) -> _Column:
    if len(heading) > 500 or not (labelled := _LABELLED.fullmatch(heading)):
        unit = heading if units.is_speed(heading) and heading.lower() not in ("min", "h", "s") else unit_in(heading)
        return _Column(heading, unit, direction(heading, unit), is_labelled=False)
    name, label = labelled[1].strip(), labelled[2].strip()
    unit = inner[2] if (inner := _LABELLED.fullmatch(label)) else label  # `Triton (Time (ms))`
    better = direction(label, unit) or direction(name, "")
    is_unit = units.is_speed(unit) or units.is_size(unit) or unit == "%"
    return _Column(name or label, unit if is_unit else "", better, is_labelled=True)


def _roles(columns: list[_Column], rows: list[_Row]) -> tuple[list[int], list[int]]:
    """Return the indexes of the parameter columns and of the result columns."""
    cells = {index: [row.cells[index] for row in rows] for index in range(len(columns))}
    used = [index for index, each in enumerate(columns) if not _ABOUT_THE_RUN.fullmatch(each.name)]
    used = [index for index in used if columns[index].name.lower() not in _UNIT_COLUMNS]
    texts = {
        index
        for index in used
        if not units.is_speed(columns[index].unit)
        and not any(map(is_number, cells[index]))
        and any(cell.lower() not in _NO_VALUE for cell in cells[index])
    }
    numeric = [index for index in used if index not in texts]
    if not numeric:
        raise UnreadableResult("the CSV has no column of numbers. Write them in the form 1234.5")
    later = [index for index in numeric if index != used[0]]
    candidates = (
        [index for index in numeric if columns[index].better],
        [index for index in later if columns[index].is_labelled],
        [index for index in later if not all(map(_WHOLE.fullmatch, cells[index]))],
        numeric[-1:],
    )
    first = next(each[0] for each in candidates if each)
    results = [index for index in numeric if index >= first or _SPREAD.fullmatch(columns[index].name)]
    keys = [index for index in used if index not in results]
    # Text after the results is more often a comment, which may differ between runs, than a parameter.
    return [index for index in keys if index < first] or keys, results


def _parameter(column: _Column, cell: str, is_first: bool) -> str:
    """Format a parameter for a metric's name. Numbers are normalised, since pandas may write 4096.000000."""
    if is_number(cell):
        return f"{column.name}={cell if is_ambiguous(cell) else format(number(cell, column.name), '.15g')}"
    return cell if is_first else f"{column.name}={cell}"
