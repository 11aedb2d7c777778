"""LCOV tracefiles."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from pacegate_runner.formats.entries import Entries, Failed, Sample
from pacegate_runner.formats.metric import UnreadableResult

_FIELD = re.compile(r"^[ \t]*+(SF|DA|BRDA|FN|FNA|FNDA|(?:L|BR|FN)[FH]|end_of_record)(?::| *+$)(.*)", re.MULTILINE)
_FUNCTION_LINES = re.compile(r"\d++,(?:\d++,)?")
_KINDS = {"L": "line_coverage", "BR": "branch_coverage", "FN": "function_coverage"}


@dataclass
class _Coverage:
    """One kind of coverage of one source file. Items are merged, not added: each test may have its own record."""

    items: dict[str, bool] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=lambda: {"H": 0, "F": 0})

    def mark(self, item: str, count: str) -> None:
        self.items[item] = self.items.get(item, False) or (count != "-" and float(count) > 0)

    @property
    def hit(self) -> int:
        return sum(self.items.values()) if self.items else self.totals["H"]

    @property
    def found(self) -> int:
        return len(self.items) or self.totals["F"]


def entries(log: str) -> Entries:
    if "SF:" not in log or "end_of_record" not in log:
        return
    if not (files := _files(log).values()):
        return
    for kind, name in _KINDS.items():
        if found := sum(file[kind].found for file in files):
            yield Sample(name, 100 * sum(file[kind].hit for file in files) / found, "%", "higher")
        elif kind == "L":
            yield Failed(name, "no lines were measured")


def lines(log: str) -> dict[str, dict[int, bool]]:
    """Whether each measured line ran, by source file."""
    return {source: {int(line): ran for line, ran in file["L"].items.items()} for source, file in _files(log).items()}


def _files(log: str) -> dict[str, dict[str, _Coverage]]:
    files: dict[str, dict[str, _Coverage]] = defaultdict(lambda: defaultdict(_Coverage))
    source = None
    for key, value in map(re.Match.groups, _FIELD.finditer(log)):
        if key == "SF":
            source = value.strip()
        elif key == "end_of_record":
            source = None
        elif source is not None:
            _enter(files[source], key, value.strip())
    if source is not None:
        raise UnreadableResult(f"the LCOV record of {source[:200]} has no end. Check that the tool finished writing it")
    return files


def _enter(file: dict[str, _Coverage], key: str, value: str) -> None:
    match key:
        case "DA":
            line, count = value.split(",")[:2]
            file["L"].mark(line, count)
        case "BRDA":
            branch, _, count = value.rpartition(",")  # a branch's label may hold commas
            file["BR"].mark(branch, count)
        case "FN":
            place = _FUNCTION_LINES.match(value)
            file["FN"].mark(value[place.end() if place else 0 :], "0")
        case "FNDA":
            count, _, function = value.partition(",")
            file["FN"].mark(function, count)
        case "FNA":
            _, count, function = value.split(",", 2)
            file["FN"].mark(function, count)
        case _:
            totals = file[key[:-1]].totals
            totals[key[-1]] = max(totals[key[-1]], int(value))
