"""The text of `go test -bench`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from runners.formats.directions import direction
from runners.formats.entries import Entries, Entry, Failed, Sample, Skipped
from runners.formats.logs import lines_with
from runners.formats.metric import Case
from runners.formats.numerals import is_number, number

_NAME = re.compile(r"(?<!\S)Benchmark(?![a-z])\S++")
_OUTCOME = re.compile(r"--- (FAIL|SKIP): (Benchmark\S*+)")
_FAILED_PACKAGE = re.compile(r"FAIL\s++(\S++)\s++(?:[\d.]++s|\[\w++ failed\])")
_PROCESSORS = re.compile(r"-\d++$")


def entries(log: str) -> Entries:
    if "Benchmark" not in log and "goos: " not in log:
        return
    found = list(_found(log))
    suffixes = defaultdict(set)
    for package, benchmark in {(package, name) for package, name, entry in found if isinstance(entry, Sample)}:
        suffixes[package].add(benchmark.removeprefix(_PROCESSORS.sub("", benchmark)))
    for package, benchmark, entry in found:
        # -8 is the machine's count of processors, unless it varies: then it is -cpu's, or part of the name.
        short = _PROCESSORS.sub("", benchmark) if len(suffixes[package]) <= 1 else benchmark
        name = ".".join(filter(None, (package, short)))
        yield replace(entry, name=f"{name}:{entry.name}" if entry.name else name)


def _found(log: str) -> Iterator[tuple[str, str, Entry]]:
    """Package, benchmark and entry. So far the entry's name holds only the measure."""
    package = running = ""
    for line in lines_with(log, "Benchmark", "pkg: ", "FAIL", " ns/op"):
        text = line.text.strip()
        if text.startswith("pkg: "):
            package = text.removeprefix("pkg: ").strip()
        elif outcome := _OUTCOME.search(text):
            yield package, outcome[2], Failed("", "it failed") if outcome[1] == "FAIL" else Skipped("")
        elif failure := _FAILED_PACKAGE.match(text):
            yield failure[1], "", Failed("", "the package failed")
        else:
            # What a benchmark prints comes between its name and its figures, and pushes them to a later line.
            if name := _NAME.search(text):
                running, text = name[0], text[name.end() :]
            for value, unit in _pairs(text.split()) if running else ():
                sample = Sample(unit, number(value, line.place), unit, direction(unit, unit), case=Case("go", running))
                yield package, running, sample


def _pairs(words: list[str]) -> list[tuple[str, str]]:
    """After the count of iterations come values, each with its unit."""
    values, units = words[1::2], words[2::2]
    is_result = bool(units) and words[0].isdigit() and is_number(values[0]) and any("/" in unit for unit in units)
    return list(zip(values, units, strict=False)) if is_result else []
