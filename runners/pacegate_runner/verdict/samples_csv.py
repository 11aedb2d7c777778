"""Writes and reads samples as CSV, with the columns `metric,better,pair,turn,side,value`."""

import csv
import io
import math
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.numerals import number
from pacegate_runner.protocol import METRICS_LIMIT, Better, MetricResult, Samples
from pacegate_runner.verdict.saved import SavedMetric

COLUMNS = ("metric", "better", "pair", "turn", "side", "value")
_DIRECTIONS: dict[str, Better] = {"higher": "higher", "lower": "lower"}
_LARGEST = 1e100
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a name that starts so is quoted, or a spreadsheet would run it


def write_samples(metrics: Iterable[MetricResult]) -> str:
    """Write one row for each process, not each turn: turns differ in length, and the test uses their total."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(COLUMNS)
    for metric in metrics:
        name = f"'{metric.name}" if metric.name.startswith(_FORMULA_STARTS) else metric.name
        for pair, values in enumerate(zip(metric.samples.base, metric.samples.head, strict=False)):
            for side, value in zip(("base", "head"), values, strict=True):
                writer.writerow((name, metric.better, pair, 0, side, value))
    return text.getvalue()


@dataclass
class _Metric:
    better: Better
    # By pair and side, and then by turn.
    turns: dict[tuple[str, str], dict[str, float]] = field(default_factory=lambda: defaultdict(dict))


def read_samples(path: str, text: str) -> dict[str, SavedMetric]:
    metrics: dict[str, _Metric] = {}
    for place, (name, better, pair, turn, side, written) in _rows(path, text):
        if (direction := _DIRECTIONS.get(better.lower())) is None:
            raise UnreadableResult(f"{place}: better is {better!r}; write higher or lower")
        if (side := side.lower()) not in ("base", "head"):
            raise UnreadableResult(f"{place}: side is {side!r}; write base or head")
        if not math.isfinite(value := number(written, place)):
            raise UnreadableResult(f"{place}: the value is {written}, so this run did not measure")
        if abs(value) > _LARGEST:
            raise UnreadableResult(f"{place}: {written} is too large to be a measurement")
        metric = metrics.setdefault(name, _Metric(direction))
        if metric.better != direction:
            raise UnreadableResult(f"{place}: {name} was {metric.better}-is-better on earlier lines")
        if turn in metric.turns[pair, side]:
            raise UnreadableResult(f"{place}: {name} has pair {pair}, turn {turn} of the {side} twice")
        metric.turns[pair, side][turn] = value
        if len(metrics) > METRICS_LIMIT:
            raise UnreadableResult(f"{place}: there are more than the limit of {METRICS_LIMIT:,} metrics")
    if not metrics:
        raise UnreadableResult(f"{path}: there is no sample under the header")
    return {name: SavedMetric(metric.better, _samples(path, name, metric)) for name, metric in metrics.items()}


def _samples(path: str, name: str, metric: _Metric) -> Samples:
    pairs = list(dict.fromkeys(pair for pair, _ in metric.turns))
    if all(pair.isdecimal() for pair in pairs):
        pairs.sort(key=int)

    def value(pair: str, side: str) -> float:
        if not (turns := list(metric.turns.get((pair, side), {}).values())):
            raise UnreadableResult(f"{path}: pair {pair} of {name} has no {side}")
        if len(turns) < max(len(metric.turns.get((pair, each), {})) for each in ("base", "head")):
            raise UnreadableResult(f"{path}: pair {pair} of {name} has fewer turns on the {side}; both need the same")
        # Total work over total time, each turn being the same work: the harmonic mean of rates, the mean of times.
        is_rate = metric.better == "higher" and min(turns) > 0
        if min(turns) == max(turns):
            return turns[0]
        return len(turns) / sum(1 / each for each in turns) if is_rate else statistics.fmean(turns)

    return Samples(base=tuple(value(pair, "base") for pair in pairs), head=tuple(value(pair, "head") for pair in pairs))


def _rows(path: str, text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's place and six cells. Any separator and column order is accepted, and a title is skipped."""
    lines = io.StringIO(unicodedata.normalize("NFC", text), newline=None).readlines()
    start, delimiter, header = _header(path, lines)
    positions = [header.index(column) for column in COLUMNS]
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            place, cells = f"{path}:{start + 1 + reader.line_num}", [cell.strip() for cell in row]
            if not any(cells) or [cell.lower() for cell in cells] == header:
                continue
            if len(cells) < len(header) or any(cells[len(header) :]):
                raise UnreadableResult(f"{place}: this row has {len(cells)} cells, and the header has {len(header)}")
            if empty := next((column for column, at in zip(COLUMNS, positions, strict=True) if not cells[at]), None):
                raise UnreadableResult(f"{place}: the {empty} is empty")
            yield place, [cells[at] for at in positions]
    except csv.Error as error:
        raise UnreadableResult(f"{path}:{start + 1 + reader.line_num}: {error}") from None


def _header(path: str, lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:20]):
        for delimiter in ",;\t|":
            header = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            while header and not header[-1]:
                header.pop()
            if all(header.count(column) == 1 for column in COLUMNS):
                return index, delimiter, header
    raise UnreadableResult(f"{path}:1: expected a header with each of the columns {','.join(COLUMNS)} once")
