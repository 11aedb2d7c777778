"""criterion: the files that it saves under target/criterion, and the text that it prints."""

import re
from pathlib import Path
from typing import Any

from pacegate_runner.formats.documents import parse_json
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.files import text_of_file
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.numerals import number
from pacegate_runner.formats.tools import libtest
from pacegate_runner.protocol import Better

_IDENTITY, _SAMPLES, _ESTIMATES = "benchmark.json", "sample.json", "estimates.json"
# Low, middle and high, each with a unit. The same labels recur after `change:`, with percentages and no units.
_INTERVAL = re.compile(r"(time|thrpt): ++\[ *+[\d.,]++ [^\s\]]++ ++([\d.,]++) ([^\s\]]++) ++[\d.,]++ [^\s\]]++\]")


def is_identity(document: Any) -> bool:
    return isinstance(document, dict) and "full_id" in document and "group_id" in document


def is_saved_result(path: Path) -> bool:
    return path.name in (_SAMPLES, _ESTIMATES) and (path.parent / _IDENTITY).is_file()


def saved_results(folder: Path) -> list[Path]:
    """Return one file for each benchmark's latest run, in `new`. `base` repeats a run, and `change` holds ratios."""
    runs = sorted(identity.parent for identity in folder.rglob(_IDENTITY))
    latest = [run for run in runs if run.name == "new" or run == folder]
    return [run / (_SAMPLES if (run / _SAMPLES).is_file() else _ESTIMATES) for run in latest]


def saved_files(folder: Path) -> list[Path]:
    """Return every file that reading the folder's results could open."""
    return [result.parent / name for result in saved_results(folder) for name in (_IDENTITY, _SAMPLES, _ESTIMATES)]


def repeats_another(path: Path, others: set[Path]) -> bool:
    """Whether `others` has the same benchmark's latest run, or a more detailed file of it."""
    latest = path.parent.parent / "new"
    best = next((latest / name for name in (_SAMPLES, _ESTIMATES) if latest / name in others), path)
    return path != best and is_saved_result(best)


def saved_entries(path: Path) -> Entries:
    name = _load(path.parent / _IDENTITY)["full_id"]  # the folder's name is mangled
    document = _load(path)
    if path.name == _ESTIMATES:
        yield Sample(name, number(document["median"]["point_estimate"], name), "ns", "lower", origin=path)
    else:
        for time, iterations in zip(document["times"], document["iters"], strict=True):
            yield Sample(name, number(time, name) / number(iterations, name), "ns", "lower", origin=path)


def _load(path: Path) -> Any:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            raise UnreadableResult("is missing. Check that criterion finished")
        return parse_json(text_of_file(path))
    except UnreadableResult as error:
        raise UnreadableResult(f"{Path(*path.parts[-3:])}: {error}") from None


def printed_entries(log: str) -> Entries:
    name = binary = ""
    for line in lines_with(log, "time: ", "thrpt: ", "Running "):
        binary = libtest.binary_in(line.text) or binary
        if not (interval := _INTERVAL.search(line.text)):
            continue
        measure, value, unit = interval.groups()
        if measure == "time":
            name = line.text[: interval.start()].strip() or _line_before(log, line.start)
        if name:
            unit = unit.replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u")
            better: Better = "lower" if measure == "time" else "higher"
            yield Sample(f"{name}:{measure}", number(value, line.place), unit, better, origin=binary)


def _line_before(log: str, start: int) -> str:
    """Return the previous line, where criterion prints a long name."""
    end = max(0, start - 1)
    return log[log.rfind("\n", 0, end) + 1 : end].strip()
