"""The text of `go test -bench`, also within the events of `go test -json`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pacegate_runner.formats.directions import direction
from pacegate_runner.formats.entries import Entries, Entry, Failed, Sample, Skipped
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.metric import Case, Hints
from pacegate_runner.formats.numerals import is_number, number
from pacegate_runner.protocol import Better

_NAME = re.compile(r"(?<!\S)Benchmark(?![a-z])\S++")
_OUTCOME = re.compile(r"--- (FAIL|SKIP): (Benchmark\S*+)")
_FAILED_PACKAGE = re.compile(r"FAIL\s++(\S++)\s++(?:[\d.]++s|\[\w++ failed\])")
_UNIT = re.compile(r"Unit (\S++) .*?\bbetter=(higher|lower)\b")
_SUFFIX = re.compile(r"-(\d{1,5})$")
_EVENT = ('{"Time":', '{"Action":')


def entries(log: str, hints: Hints) -> Entries:
    if "Benchmark" not in log and "goos: " not in log:
        return
    found = [each for text in (log, *_outputs(log)) for each in _found(text)]
    stated: dict[str, Better] = {
        unit[1]: "higher" if unit[2] == "higher" else "lower"
        for line in lines_with(log, "Unit ")
        if (unit := _UNIT.match(line.text))
    }
    named = {name.rpartition(":")[0] for name in hints.named}
    printed = dict.fromkeys((package, benchmark) for package, benchmark, _ in found)
    short = {each: _without_processors(*each, hints, named) for each in printed}
    alike = defaultdict(set)
    for package, benchmark in {(package, name) for package, name, entry in found if isinstance(entry, Sample)}:
        alike[short[package, benchmark]].add(benchmark)
    for package, benchmark, entry in found:
        name = short[package, benchmark]
        if len(alike[name]) > 1:  # -cpu ran it with several counts
            name = _joined(package, benchmark)
        if isinstance(entry, Sample):
            yield replace(entry, name=f"{name}:{entry.unit}", better=stated.get(entry.unit, entry.better))
        else:
            yield replace(entry, name=name)


def _without_processors(package: str, benchmark: str, hints: Hints, named: set[str]) -> str:
    """Strip the CPU count, such as -8, from a name. Go adds none on one CPU, so `n-10` may be a whole name."""
    whole = _joined(package, benchmark)
    if not (suffix := _SUFFIX.search(benchmark)) or suffix[1] == "1":
        return whole
    short = whole.removesuffix(suffix[0])
    is_count = "/" not in benchmark or hints.processors is None or int(suffix[1]) in hints.processors
    return short if is_count or short in named else whole


def _joined(package: str, benchmark: str) -> str:
    return ".".join(filter(None, (package, benchmark)))


def _outputs(log: str) -> list[str]:
    """Reassemble each package's text from -json events, which split lines and interleave packages."""
    pieces = defaultdict(list)
    for line in lines_with(log, '"Action":"output"'):
        with suppress(json.JSONDecodeError, RecursionError):
            if line.text.startswith(_EVENT):
                event = json.loads(line.text)
                pieces[event.get("Package")].append(event["Output"])
    return ["".join(each) for each in pieces.values()]


def _found(log: str) -> Iterator[tuple[str, str, Entry]]:
    """Yield each package, benchmark and entry. The entries are named later."""
    package = running = ""
    for line in lines_with(log, "Benchmark", "pkg: ", "FAIL", " ns/op", *["\t"] * ("goos: " in log)):
        text = line.text.strip()
        if text.startswith(_EVENT):
            continue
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
            if running and (pairs := _pairs(text)):
                case, running = Case("go", running), ""
                for value, unit in pairs:
                    figure = number(value, line.place)
                    yield package, case.name, Sample("", figure, unit, direction(unit, unit), case=case)


def _pairs(text: str) -> list[tuple[str, str]]:
    """Return the (value, unit) pairs that follow the iteration count. Go puts a tab before each value."""
    words = text.split()
    values, units = words[1::2], words[2::2]
    if not (units and words[0].isdigit() and is_number(values[0])):
        return []
    is_whole = len(values) == len(units) and all(map(is_number, values)) and not any(map(is_number, units))
    is_result = any("/" in unit for unit in units) or (is_whole and "\t" in text.strip())
    return list(zip(values, units, strict=False)) if is_result else []
