"""pyperf's JSON."""

from typing import Any

from pacegate_runner.formats.entries import Entries, Failed, Sample
from pacegate_runner.formats.numerals import number

_UNITS = {"second": "s", "byte": "B", "integer": ""}


def recognises(document: Any) -> bool:
    match document:
        case {"benchmarks": [{"runs": _}, *_]}:
            return True
    return False


def entries(document: Any) -> Entries:
    for benchmark in document["benchmarks"]:
        metadata = document.get("metadata", {}) | benchmark.get("metadata", {})
        name, unit = metadata["name"], metadata.get("unit", "second")
        values = [value for run in benchmark["runs"] for value in run.get("values", ())]  # calibration has none
        if not values:
            yield Failed(name, "it has no values")
        for value in values:
            yield Sample(name, number(value, name), _UNITS.get(unit, unit), "lower")
