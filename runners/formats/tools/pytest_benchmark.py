"""pytest-benchmark's JSON."""

from typing import Any

from runners.formats.entries import Entries, Sample
from runners.formats.metric import Case
from runners.formats.numerals import number


def recognises(document: Any) -> bool:
    match document:
        case {"benchmarks": [{"stats": _}, *_]} | {"benchmarks": list(), "machine_info": dict()}:
            return True
    return False


def entries(document: Any) -> Entries:
    for benchmark in document["benchmarks"]:
        name = benchmark["fullname"]  # `name` repeats from file to file
        yield Sample(name, number(benchmark["stats"]["median"], name), "s", "lower", case=Case("pytest", name))
