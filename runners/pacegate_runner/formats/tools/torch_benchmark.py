"""torch.utils.benchmark: a printed Measurement, and the tables of Compare."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.logs import Line, sections
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.numerals import number

_MEASUREMENT = "torch.utils.benchmark.utils.common.Measurement object at 0x"
_TIME = re.compile(r"  (?:Median: )?(\d[\d.]*+) (ns|us|ms|s) *+")
_COUNTS = re.compile(r"  \d++ measurements?, \d++ runs .{0,20} (\d++) threads?")
_TITLE = re.compile(r"\[-++ (.{0,2000}) -++\] *+")
_THREADS = re.compile(r"(\d++) threads: -*+ *+")
_UNIT = re.compile(r"Times are in \w++ \((\w++)\)\.")

Found = Iterator[tuple[str, float, str]]


def entries(log: str) -> Entries:
    measured = list(_measurements(log))
    names = {name for name, _, _ in measured}
    # Timers that differ only in their globals print the same name.
    seen: Counter[str] = Counter()
    for name, value, unit in measured + [each for each in _tables(log) if each[0] not in names]:  # tables round more
        seen[name] += 1
        yield Sample(name, value, unit, "lower", origin=seen[name])


def _name(title: str, description: str, threads: str) -> str:
    return f"{'/'.join(filter(None, (title, description)))}[threads={threads}]"


def _measurements(log: str) -> Found:
    for _, lines in sections(log, _MEASUREMENT):
        heading: list[str] = []
        time = None
        for line in lines:
            if time and (counts := _COUNTS.match(line.text)):
                yield _name(*_title(heading), counts[1]), number(time[1], line.place), time[2]
                break
            if not (time := time or _TIME.fullmatch(line.text)):
                heading.append(line.text)


def _title(heading: list[str]) -> tuple[str, str]:
    """Return the label or statement, whose lines may be indented below `stmt:`, and the description."""
    first, *rest = list(takewhile(lambda each: not each.startswith("setup:"), heading)) or [""]
    statement = "; ".join(each.strip() for each in rest if each.startswith("  ") and each.strip())
    description = " ".join(each.strip() for each in rest if each[:1].strip())
    return f"{first.removeprefix('stmt:') if statement else first} {statement}".strip(), description


def _tables(log: str) -> Found:
    if "Times are in " in log:
        for title, lines in sections(log, "[-"):
            if label := _TITLE.fullmatch(title.text):
                yield from _table(label[1], title, lines)


def _table(label: str, title: Line, lines: Iterable[Line]) -> Found:
    columns: list[str] = []
    cells: list[tuple[str, float]] = []
    threads = ""
    for line in lines:
        if unit := _UNIT.match(line.text):
            yield from ((name, value, unit[1]) for name, value in cells)
            return
        if not columns:
            if not (columns := [each.strip() for each in line.text.split("|")[1:]]):
                return
        elif group := _THREADS.fullmatch(line.text):
            threads = group[1]
        elif threads and line.text.count("|") >= len(columns):
            row, *figures = line.text.rsplit("|", len(columns))
            heading = ": ".join(filter(None, (label.strip(), " ".join(row.split()))))
            for column, figure in zip(columns, figures, strict=True):
                if figure.strip():  # a warning such as `(! 32%)` may follow the time
                    cells.append((_name(heading, column, threads), number(figure.split()[0], line.place)))
    if cells:
        raise UnreadableResult(f"{title.place}: the table has no unit below it. Check that it was printed in full")
