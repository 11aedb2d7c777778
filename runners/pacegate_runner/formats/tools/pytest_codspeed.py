"""pytest-codspeed in its walltime mode: the JSON that it saves in .codspeed/, and the table that it prints."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

from pacegate_runner.formats.documents import parse_json
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.files import text_of_file
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.metric import Case, Hints, UnreadableResult
from pacegate_runner.formats.numerals import number
from pacegate_runner.formats.units import convert

NAME = "pytest-codspeed"
# It saves in pytest's root folder, which need not be the checkout's.
SAVED = tuple(f"{'*/' * depth}.codspeed/results_*.json" for depth in range(3))

_COUNT = re.compile(r"=++ [1-9]\d*+ benchmarked =++")
_HEADING = re.compile(r"^ *+Benchmark Results *+\n[┏+].*+\n.*+\n.*+\n((?:[│|].*+\n)++)", re.MULTILINE)
_TIME = re.compile(r"([\d,.]++)(ns|µs|ms|s)")
_SHORTEST_ROUND = 1e6  # ns; a quicker benchmark is called several times in a round
_USE_THE_FILE = "Read the file that it saves instead: give its .codspeed folder as `results:`, or to `pacegate results`"


def recognises(document: Any) -> bool:
    match document:
        case {"creator": {"name": "pytest-codspeed"}, "instrument": dict()}:
            return True
    return False


def entries(document: Any, path: Path | None = None) -> Entries:
    if "benchmarks" not in document:
        raise UnreadableResult("pytest-codspeed timed nothing in this mode. Run it with --codspeed-mode=walltime")
    for benchmark in document["benchmarks"]:
        name = benchmark["uri"]  # `name` repeats from file to file
        case = Case("pytest", _node_id(name, path) if path else name)
        yield Sample(name, number(benchmark["stats"]["median_ns"], name), "ns", "lower", case=case)


def printed_entries(log: str, hints: Hints) -> Entries:
    """Read the files that the run saved, or else its console table."""
    if not any(_COUNT.fullmatch(line.text.strip()) for line in lines_with(log, " benchmarked =")):
        return
    if files := [file for pattern in SAVED for file in hints.files(pattern)] if hints.files else []:
        for file in files:
            yield from entries(parse_json(text_of_file(file)), file)
    elif rows := [row for table in _HEADING.findall(log) for row in table.splitlines()]:
        yield from _table_entries(rows)
    else:
        raise UnreadableResult(f"pytest-codspeed printed no times. {_USE_THE_FILE}")


def _node_id(uri: str, path: Path) -> str:
    """Convert a URI, relative to the repository, to a node id, relative to the folder that has .codspeed."""
    file, separator, test = uri.partition("::")
    root, parts = path.parent.parent.parts, PurePosixPath(file).parts
    if (path.parent.parent / ".git").exists():
        return uri
    depth = next((depth for depth in range(len(parts) - 1, 0, -1) if root[-depth:] == parts[:depth]), 0)
    return "/".join(parts[depth:]) + separator + test


def _table_entries(rows: list[str]) -> Entries:
    seen = set()
    for row in rows:
        name, best, *_ = (cell.strip() for cell in row[1:].rsplit(row[0], 5))
        if name.endswith("…") or not (time := _TIME.fullmatch(best)):
            raise UnreadableResult(f"pytest-codspeed's table is cut short at {name[:200]}. {_USE_THE_FILE}")
        if name in seen:
            raise UnreadableResult(f"pytest-codspeed's table has two tests named {name[:200]}. {_USE_THE_FILE}")
        seen.add(name)
        value = convert(number(time[1].replace(",", ""), name), time[2], "ns") or 0
        if value < _SHORTEST_ROUND:
            raise UnreadableResult(
                f"pytest-codspeed's table is wrong for times under 1 ms, such as that of {name[:200]}: "
                f"it divides by the calls in a round twice. {_USE_THE_FILE}"
            )
        yield Sample(name, value, "ns", "lower")
