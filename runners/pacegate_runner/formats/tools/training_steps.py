"""The lines that torchtitan and Megatron log every few steps. The result is total work over total time."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from pacegate_runner.formats.entries import Entries, Failed, Sample, secondary
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.numerals import is_number, number

_TITAN_STEP = re.compile(r"(?<!validate )\bstep: ++(\d{1,12}) ++loss: ")
_TITAN_FIELD = re.compile(r"\b(\w++): ++(-?(?:\d[\d,.]*+|nan|inf))(GiB|%)?")
_MEGATRON_STEP = re.compile(r"\biteration ++(\d{1,12})/ *+\d++ \|")
_MEGATRON_TIME = "elapsed time per iteration (ms)"
_UNIT = re.compile(r" \(([^()]++)\)$")
_TITAN_UNITS = {"tflops": "TFLOP/s"}


class _Row(NamedTuple):
    step: int
    cost: float  # the time for one unit of work, on average since the row before
    others: dict[str, tuple[float, str]]


def torchtitan_entries(log: str) -> Entries:
    for origin, run in enumerate(_runs(_titan_rows(log))):
        cost = _mean_cost(run)
        yield Sample("tps", 1 / cost if cost else math.inf, "tok/s", "higher", origin=origin)
        yield from _others(run[-1])


def megatron_entries(log: str) -> Entries:
    for origin, run in enumerate(_runs(_megatron_rows(log))):
        yield Sample("iteration_time", _mean_cost(run), "ms", "lower", origin=origin)
        yield from _others(run[-1])


def _titan_rows(log: str) -> Iterator[_Row]:
    for line in lines_with(log, "  tps: "):
        if step := _TITAN_STEP.search(line.text):
            fields = {
                key: (number(value.replace(",", ""), line.place), unit or _TITAN_UNITS.get(key, ""))
                for key, value, unit in _TITAN_FIELD.findall(line.text, step.end(1))
            }
            if "tps" in fields:
                rate, _ = fields.pop("tps")
                yield _Row(int(step[1]), 1 / rate if rate else math.inf, fields)


def _megatron_rows(log: str) -> Iterator[_Row]:
    for line in lines_with(log, _MEGATRON_TIME):
        if step := _MEGATRON_STEP.search(line.text):
            cells = (cell.rpartition(":") for cell in line.text[step.end() :].split("|"))
            fields = {key.strip(): number(value, line.place) for key, _, value in cells if key and is_number(value)}
            if _MEGATRON_TIME in fields:
                time = fields.pop(_MEGATRON_TIME)
                others = {_UNIT.sub("", key): (value, "".join(_UNIT.findall(key))) for key, value in fields.items()}
                yield _Row(int(step[1]), time, others)


def _runs(rows: Iterable[_Row]) -> list[list[_Row]]:
    """Split the rows into runs. Several ranks may log each step, so only a return to the first step starts a run."""
    runs: list[list[_Row]] = []
    for row in rows:
        if not runs or row.step <= runs[-1][0].step < runs[-1][-1].step:
            runs.append([])
        runs[-1].append(row)
    return runs


def _mean_cost(run: list[_Row]) -> float:
    """Average the rows, weighted by their steps. The first includes start-up, and counts only if it is alone."""
    costs = defaultdict(list)
    for row in run:
        costs[row.step].append(row.cost)
    steps = sorted(costs)
    weights = {step: step - before for before, step in pairwise(steps)} or {steps[0]: 1}
    return sum(weight * statistics.fmean(costs[step]) for step, weight in weights.items()) / sum(weights.values())


def _others(last: _Row) -> Entries:
    for key, (value, unit) in last.others.items():
        if key.endswith("loss") and not math.isfinite(value):
            yield Failed(key, f"its value is {value}")
        else:
            yield secondary(key, value, key, unit)
