"""The console output of `asv run`, which saves no results with an existing environment or --dry-run."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile

from pacegate_runner.formats.entries import Entries, Entry, Failed
from pacegate_runner.formats.logs import Line, lines_from, lines_with
from pacegate_runner.formats.metric import Hints, UnreadableResult
from pacegate_runner.formats.numerals import is_number, number
from pacegate_runner.formats.tools import asv

# Where the output is not UTF-8, asv writes - for ·, ~ for ± and u for μ.
_MESSAGE = re.compile(r"\[ *+\d++\.\d\d%\] [·-]++ ")
_RESULT = re.compile(r"(\S++) ++(ok|failed|\d++/\d++ failed|n/a|-?[\dI]\S*+)")
_NO_CACHE = re.compile(r"(\S++) skipped \(setup_cache failed\)")
_RULE = re.compile(r"=++(?: =++)++")
_FIGURE = re.compile(r"(-?\d[\d.]*+(?:e[-+]?\d++)?)(?:[±~](?:[\d.]++(?:e[-+]?\d++)?|inf|nan))?([a-zA-Zμ]*+)")
_SECONDS = {"ns": 1e-9, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_INDEXES = tuple(f"{'*/' * depth}{asv.INDEX}" for depth in range(1, 5))
_WIDEN = "Put COLUMNS=200 before the command"


def entries(log: str, hints: Hints) -> Entries:
    units: dict[str, str] | None = None
    runs: dict[str, int] = {}  # in which environment, or of which commit, each benchmark ran
    run, benchmark = 0, ""
    for line in lines_with(log, "%] ·", "%] -"):
        if not (opening := _MESSAGE.search(line.text)):
            continue
        message = line.text[opening.end() :].strip()
        if message.startswith("Benchmarking "):
            run += 1
        elif lost := _NO_CACHE.fullmatch(message):
            yield Failed(lost[1], "its setup_cache failed")
        elif message.startswith("Importing benchmark suite failed"):
            yield Failed("asv", "the benchmarks could not be imported")
        elif result := _RESULT.fullmatch(message):
            units = _units(hints) if units is None else units
            benchmark = _whole_name(result[1], units, is_needed=hints.files is not None)
            if benchmark in runs and runs[benchmark] != run:
                raise UnreadableResult(
                    f"asv ran {benchmark[:200]} for several commits or environments. Run it with `-E existing`"
                )
            if benchmark in runs:
                raise UnreadableResult(f"asv cut two names short to {benchmark[:200]}. {_WIDEN}")
            runs[benchmark] = run
            if result[2] != "ok" and not result[2].endswith(" failed"):
                yield _entry(benchmark, benchmark, result[2], units)
        elif benchmark and _RULE.fullmatch(message):
            cells = list(_cells(log, line, opening.end()))
            for name, (_, text) in zip(asv.names(benchmark, (each for each, _ in cells)), cells, strict=True):
                yield _entry(benchmark, name, text, units or {})
            benchmark = ""


def _units(hints: Hints) -> dict[str, str]:
    """Read the units from the index that asv saves on every run, in a folder that its config chooses."""
    units: dict[str, str] = {}
    for index in (file for pattern in _INDEXES for file in hints.files(pattern)) if hints.files else ():
        with suppress(UnreadableResult):  # another tool's file of that name
            units |= asv.units_in(index)
    return units


def _whole_name(printed: str, units: Mapping[str, str], is_needed: bool) -> str:
    """Restore a name whose start asv cut off. How much it cuts varies from run to run."""
    if not printed.startswith("..."):
        return printed
    found = [name for name in units if name.endswith(printed[3:]) and len(name) > len(printed)]
    if len(found) != 1 and is_needed:
        raise UnreadableResult(f"asv cut the name {printed[:200]} too short to tell which it is. {_WIDEN}")
    return found[0] if found else printed


def _cells(log: str, first: Line, margin: int) -> Iterator[tuple[list[str], str]]:
    """Yield the parameters and the text of each result in the table. The last parameters may be column headings."""
    spans = [each.span() for each in re.finditer("=+", first.text) if each.start() >= margin]
    lines = takewhile(lambda text: text.startswith(" "), (each.text for each in lines_from(log, first)))
    heading = next(lines, "")
    rule = next(lines, "")
    if heading.lstrip().startswith("-- "):
        width = len(rule.split()[0])
        parameters = sum(end - margin <= width for _, end in spans)
        heading, _ = next(lines, ""), next(lines, "")
        columns = [[heading[start:end].strip()] for start, end in spans[parameters:]]
    else:
        parameters, columns = len(spans) - 1, [[]]
    for row in lines:
        if _RULE.fullmatch(row.strip()):
            return
        if len(row) < spans[-1][0]:
            break
        cells = [row[start:end].strip() for start, end in spans]
        for column, text in zip(columns, cells[parameters:], strict=True):
            yield cells[:parameters] + column, text
    raise UnreadableResult(f"{first.place}: asv's table has no end. Check that the tool finished writing it")


def _entry(benchmark: str, name: str, text: str, units: Mapping[str, str]) -> Entry:
    unit = units.get(benchmark, asv.implied_unit(benchmark))
    value: object = {"failed": None, "n/a": math.nan}.get(text, text)
    if (figure := _FIGURE.fullmatch(text)) and is_number(figure[1]):
        value, suffix = number(figure[1], name), figure[2]
        if suffix:
            unit, scales = ("s", _SECONDS) if suffix in _SECONDS else ("B", _BYTES)
            value = number(figure[1], name) * scales[suffix] if suffix in scales else text
    return asv.entry(benchmark, name, value, unit)
