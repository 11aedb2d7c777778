"""NVBench's JSON."""

from collections import Counter
from dataclasses import replace
from typing import Any

from pacegate_runner.formats.directions import direction_of_unit
from pacegate_runner.formats.entries import Entries, Failed, Sample, Skipped, secondary
from pacegate_runner.formats.numerals import is_number, number

_UNITS = {
    "nv/cold/time/gpu/mean": "s",
    "nv/batch/time/gpu/mean": "s",
    "nv/cpu_only/time/cpu/mean": "s",
    "nv/cold/bw/item_rate": "items/s",
    "nv/cold/bw/global/bytes_per_second": "B/s",
}


def recognises(document: Any) -> bool:
    match document:
        case {"benchmarks": [{"states": _}, *_]}:
            return True
    return False


def entries(document: Any) -> Entries:
    seen: Counter[str] = Counter()
    for benchmark in document["benchmarks"]:
        for state in benchmark["states"]:
            name = f"{benchmark['name']}/{state['name']}"
            seen[name] += 1
            summaries = [each for each in state.get("summaries") or () if each["tag"] in _UNITS]
            if state.get("is_skipped"):
                yield _not_run(name, state.get("skip_reason") or "")
            elif not summaries:
                yield Failed(name, "it has no timings")
            else:
                for summary in state["summaries"]:
                    yield from _samples(name, summary, seen[name])


def _samples(name: str, summary: Any, origin: int) -> Entries:
    tag, data = summary["tag"], {item["name"]: item["value"] for item in summary.get("data") or ()}
    if unit := _UNITS.get(tag):
        yield Sample(f"{name}:{tag}", number(data["value"], name), unit, direction_of_unit(unit), origin=origin)
    elif not tag.startswith("nv/") and is_number(data.get("value")):  # a summary of the benchmark's own
        yield replace(secondary(f"{name}:{tag}", number(data["value"], name), ""), origin=origin)


def _not_run(name: str, reason: str) -> Failed | Skipped:
    # NVBench records an exception as one more reason to skip.
    return Failed(name, reason) if reason.startswith("Unexpected error") else Skipped(name)
