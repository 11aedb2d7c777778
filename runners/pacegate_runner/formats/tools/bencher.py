"""Bencher Metric Format: {benchmark: {measure: {value}}}."""

from typing import Any

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.numerals import number
from pacegate_runner.protocol import Better

_BUILT_IN: dict[str, tuple[str, Better]] = {
    "latency": ("ns", "lower"),
    "throughput": ("ops/s", "higher"),
    "build-time": ("s", "lower"),
    "file-size": ("B", "lower"),
}


def recognises(document: Any) -> bool:
    """Whether every entry has the format's shape. It has no key of its own to go by."""
    if not isinstance(document, dict) or not all(isinstance(each, dict) for each in document.values()):
        return False
    results = [result for measures in document.values() for result in measures.values()]
    return bool(results) and all(isinstance(result, dict) and "value" in result for result in results)


def entries(document: Any) -> Entries:
    for benchmark, measures in document.items():
        for measure, result in measures.items():
            name = f"{benchmark}:{measure}"
            unit, better = _BUILT_IN.get(measure.lower()) or (unit_in(measure), direction(measure, ""))
            yield Sample(name, number(result["value"], name), unit, better)
