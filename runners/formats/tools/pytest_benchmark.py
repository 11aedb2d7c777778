"""pytest-benchmark's JSON."""

from dataclasses import replace
from typing import Any

from runners.formats.entries import Entries, Sample, aside
from runners.formats.metric import Case
from runners.formats.numerals import is_number, number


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
                yield replace(aside(f"{name}:{key}", number(value, name), key), case=case)
