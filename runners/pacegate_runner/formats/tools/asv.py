"""asv's result files, and the names and units that they share with its console output."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice, product
from pathlib import Path
from typing import Any

from pacegate_runner.formats.directions import direction
from pacegate_runner.formats.documents import parse_json
from pacegate_runner.formats.entries import Entries, Entry, Failed, Sample, Skipped
from pacegate_runner.formats.files import text_of_file
from pacegate_runner.formats.metric import Case
from pacegate_runner.formats.numerals import is_number, number
from pacegate_runner.protocol import METRICS_LIMIT

NAME = "asv"
INDEX = "benchmarks.json"  # lists every benchmark, beside the folders of results

_UNITS = {"seconds": "s", "bytes": "B", "unit": ""}
_TIMED = re.compile(r"time(?:raw)?_|Time(?:raw)?[A-Z_]")
_SIZED = re.compile(r"(?:peak)?mem_|(?:Peak)?Mem[A-Z_]")
_QUOTED = re.compile(r"u?'(.*\S.*)'|<class '(.+)'>")
_ADDRESS = re.compile(r" at 0x[0-9a-f]++")


def recognises(document: Any) -> bool:
    match document:
        case {"commit_hash": _, "env_name": _, "results": dict()}:
            return True
    return False


def is_index(path: Path) -> bool:
    """Whether it is one of the two files that describe the benchmarks and the machine."""
    if path.name == INDEX:
        return any(path.parent.glob("*/machine.json"))
    return path.name == "machine.json" and path.exists() and (path.parent.parent / INDEX).exists()


def units_in(index: Path) -> dict[str, str]:
    """Read each benchmark's unit from asv's index. The result is empty for any other file."""
    document = parse_json(text_of_file(index))
    listed = document.items() if isinstance(document, dict) else ()
    stated = {name: about["unit"] for name, about in listed if isinstance(about, dict) and "unit" in about}
    return {name: _UNITS.get(unit, unit) for name, unit in stated.items()}


def saved_entries(document: Any, path: Path) -> Entries:
    index = path.absolute().parent.parent / INDEX
    yield from entries(document, units_in(index) if index.is_file() and not index.is_symlink() else None)


def entries(document: Any, units: Mapping[str, str] | None = None) -> Entries:
    for benchmark, row in document["results"].items():
        if "result_columns" in document:
            columns = dict(zip(document["result_columns"], row, strict=False))
        else:  # before asv 0.5
            columns = row if isinstance(row, dict) else {"result": row}
        choices = [list(map(_as_printed, values)) for values in columns.get("params") or ()]
        settings = list(islice(product(*choices), METRICS_LIMIT + 1))
        values = columns.get("result")
        values = values if isinstance(values, list) else [values] * len(settings)
        unit = (units or {}).get(benchmark, implied_unit(benchmark))
        for name, value in zip(names(benchmark, settings), values[: METRICS_LIMIT + 1], strict=True):
            yield entry(benchmark, name, value, unit)


def names(benchmark: str, settings: Iterable[Iterable[str]]) -> list[str]:
    """Return a name for each combination of parameters. Those that print alike, such as 1 and '1', are numbered."""
    seen: Counter[str] = Counter()
    found = []
    for values in settings:
        # The console joins some parameters with a slash, and which ones depends on the width of the results.
        listed = _ADDRESS.sub("", ", ".join(values)).replace(" / ", ", ")
        name = f"{benchmark}({listed})" if listed else benchmark
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def implied_unit(benchmark: str) -> str:
    function = benchmark.rpartition(".")[2]
    return "s" if _TIMED.match(function) else "B" if _SIZED.match(function) else ""


def entry(benchmark: str, name: str, value: object, unit: str) -> Entry:
    """Build the entry for one result. asv writes null for a failure, and NaN for a skipped benchmark."""
    if value is None:
        return Failed(name, "it failed")
    if not is_number(value):
        return Failed(name, "its result is not a number")
    if math.isnan(figure := number(value, name)):
        return Skipped(name)
    better = "lower" if unit == "B" else direction(benchmark.rpartition(".")[2], unit)
    return Sample(name, figure, unit, better, incidental=True, case=Case("asv", benchmark))


def _as_printed(parameter: str) -> str:
    quoted = _QUOTED.fullmatch(parameter) if len(parameter) < 1000 else None
    return (quoted[1] or quoted[2] if quoted else parameter).strip()
