"""Google Benchmark's JSON."""

from collections import defaultdict
from typing import Any

from runners.formats.directions import direction, unit_in
from runners.formats.entries import Entries, Failed, Sample, Skipped
from runners.formats.metric import Case
from runners.formats.numerals import is_number, number

_TIMES = ("real_time", "cpu_time")
_BOOKKEEPING = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"}


def recognises(document: Any) -> bool:
    match document:
        case {"benchmarks": [{"real_time": _}, *_]} | {"benchmarks": list(), "context": dict()}:
            return True
    return False


def entries(document: Any) -> Entries:
    runs = defaultdict(list)
    for row in document["benchmarks"]:
        if row.get("aggregate_name") not in ("BigO", "RMS"):
            runs[row.get("run_name") or row["name"]].append(row)
    for name, rows in runs.items():
        if errors := [row for row in rows if row.get("error_occurred")]:
            yield Failed(name, errors[0].get("error_message") or "it reported an error")
        elif any(row.get("skipped") for row in rows):
            yield Skipped(name)
        else:
            for row in _measurements(rows):
                yield from _samples(name, row)


def _measurements(rows: list[Any]) -> list[Any]:
    """The repetitions, or the best summary of them in a file that holds only aggregates."""
    for aggregate in (None, "median", "mean"):
        if chosen := [row for row in rows if row.get("aggregate_name") == aggregate]:
            return chosen
    return []


def _samples(name: str, row: Any) -> Entries:
    case = Case("google-benchmark", name)
    for key in _TIMES:
        yield Sample(f"{name}:{key}", number(row[key], name), row["time_unit"], "lower", case=case)
    for key, value in row.items():
        if key not in _TIMES and key not in _BOOKKEEPING and not isinstance(value, str) and is_number(value):
            unit, better = unit_in(key), direction(key, "")
            yield Sample(f"{name}:{key}", number(value, name), unit, better, incidental=True, case=case)
