"""Google Benchmark's JSON."""

from collections import Counter, defaultdict
from typing import Any

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Failed, Sample, Skipped
from pacegate_runner.formats.metric import Case
from pacegate_runner.formats.numerals import is_number, number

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
            # Two benchmarks may be registered under one name.
            runs[row.get("run_name") or row["name"], row.get("family_index")].append(row)
    seen: Counter[str] = Counter()
    for (name, _), rows in runs.items():
        seen[name] += 1
        if errors := [row for row in rows if row.get("error_occurred")]:
            yield Failed(name, errors[0].get("error_message") or "it reported an error")
        elif any(row.get("skipped") for row in rows):
            yield Skipped(name)
        elif not (measurements := _measurements(rows)):
            yield Failed(name, "it has no repetition, median or mean")
        else:
            for row in measurements:
                yield from _samples(name, row, seen[name])


def _measurements(rows: list[Any]) -> list[Any]:
    """Return the repetitions or, if the file has only aggregates, their median or mean."""
    for aggregate in (None, "median", "mean"):
        if chosen := [row for row in rows if row.get("aggregate_name") == aggregate]:
            return chosen
    return []


def _samples(name: str, row: Any, origin: int) -> Entries:
    case = Case("google-benchmark", name)
    for key in _TIMES:
        yield Sample(f"{name}:{key}", number(row[key], name), row["time_unit"], "lower", case=case, origin=origin)
    for key, value in row.items():
        if key not in _TIMES and key not in _BOOKKEEPING and not isinstance(value, str) and is_number(value):
            unit, better = unit_in(key), direction(key, "")
            yield Sample(f"{name}:{key}", number(value, name), unit, better, incidental=True, case=case, origin=origin)
