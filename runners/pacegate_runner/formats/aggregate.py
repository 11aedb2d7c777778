"""Reduces the entries that the format readers yield to one value and one direction for each metric."""

import csv
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from pacegate_runner.formats.entries import Entries, Failed, Sample, Skipped
from pacegate_runner.formats.metric import Hints, Metric, Reading, UnreadableResult
from pacegate_runner.formats.units import convert
from pacegate_runner.protocol import METRICS_LIMIT, Better

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_DIRECTION_IN_UNIT = re.compile(r"\((higher|lower) is better\)$", re.IGNORECASE)
_REASON_LIMIT = 300
_NAME_LIMIT, _UNIT_LIMIT = 2000, 100
# What a reader raises on a document that does not have its format's shape.
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError, csv.Error)


@dataclass
class _Series:
    first: Sample
    values: list[float] = field(default_factory=list)


class Aggregate:
    """Collects the entries of one log or file. Repeats become their median, and clashing names are numbered."""

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._named = set(hints.named)
        self._series: dict[str, _Series] = {}
        self._origins: dict[str, dict[Hashable, int]] = defaultdict(dict)
        self._failed: dict[str, str] = {}
        self._skipped: dict[str, None] = {}
        self._secondary: dict[str, None] = {}
        self.formats: list[str] = []

    def recognised(self, format_name: str) -> None:
        if format_name not in self.formats:
            self.formats.append(format_name)

    def add(self, format_name: str, entries: Entries) -> None:
        try:
            for entry in entries:
                self.recognised(format_name)
                name = self._name(entry.name)
                match entry:
                    case Sample(secondary=True) if name not in self._named and not self._hints.better(name):
                        if len(self._secondary) < METRICS_LIMIT:
                            self._secondary[name] = None
                    case Sample():
                        self._add_sample(self._numbered(name, (format_name, entry.name, entry.origin)), entry)
                    case Failed():
                        self._failed.setdefault(name, _printable(entry.reason)[:_REASON_LIMIT])
                    case Skipped():
                        self._skipped[name] = None
                if max(len(self._series), len(self._failed), len(self._skipped)) > METRICS_LIMIT:
                    raise UnreadableResult(
                        f"there are more than the limit of {METRICS_LIMIT:,} metrics. Split the benchmarks among jobs"
                    )
        except _WRONG_SHAPE as error:
            cause = f"the field {error} is missing" if isinstance(error, KeyError) else str(error)[:_REASON_LIMIT]
            raise UnreadableResult(
                f"damaged {format_name} results ({cause}). Give the results just as the tool wrote them"
            ) from None

    def reading(self) -> Reading:
        metrics, failed, left_out = (
            [],
            dict(self._failed),
            [name for name in self._secondary if name not in self._series],
        )
        # Incidental numbers are left out only if there is a real result besides them.
        configured = {name: self._hints.better(name) for name in self._series}
        results = (each.first for each in self._series.values())
        has_others = any(each.better or not each.incidental for each in results) or any(configured.values())
        for name, series in self._series.items():
            better = configured[name] or series.first.better
            if better is None and series.first.incidental and has_others:
                left_out.append(name)
            elif (fault := next((each for each in series.values if not math.isfinite(each)), None)) is not None:
                failed.setdefault(name, f"its value is {fault}")
            elif name not in failed:
                unit = _printable(series.first.unit)
                better = better or self._default_direction(name)
                metrics.append(Metric(name, _median(series.values), unit, better, series.first.case))
        return Reading(tuple(metrics), failed, tuple(self._skipped), tuple(left_out), tuple(self.formats))

    def _name(self, written: str) -> str:
        if not isinstance(written, str):
            raise TypeError(f"a benchmark's name is {written!r}, not text")
        if len(written) > _NAME_LIMIT:
            raise UnreadableResult(f"the name {written[:60]!r}… is over {_NAME_LIMIT:,} characters long. Shorten it")
        if checkout := self._hints.checkout.rstrip("/"):
            written = written.replace(f"{checkout}/", "").replace(checkout, ".")
        if not (name := _printable(written)):
            raise ValueError("a benchmark has no name")
        return name

    def _numbered(self, name: str, origin: Hashable) -> str:
        origins = self._origins[name]
        place = origins.setdefault(origin, len(origins) + 1)
        return name if place == 1 else f"{name} ({place})"

    def _add_sample(self, name: str, sample: Sample) -> None:
        if not isinstance(sample.unit, str):
            raise TypeError(f"the unit of {name} is not text")
        if stated := _DIRECTION_IN_UNIT.search(sample.unit):
            better: Better = "higher" if stated[1].lower() == "higher" else "lower"
            sample = replace(sample, unit=sample.unit[: stated.start()].strip(), better=better)
        if len(sample.unit) > _UNIT_LIMIT:
            raise ValueError(f"the unit of {name} is over {_UNIT_LIMIT} characters long")
        if sample.supersedes or name not in self._series:
            self._series[name] = _Series(sample)
        series = self._series[name]
        value = convert(sample.value, sample.unit, series.first.unit)
        if value is None:
            raise UnreadableResult(
                f"{name!r} is given in both {series.first.unit!r} and {sample.unit!r}. Give each its own name"
            )
        if {sample.better, series.first.better} == {"higher", "lower"}:
            raise UnreadableResult(f"{name!r} is given as both higher and lower is better. Give each its own name")
        series.values.append(value)

    def _default_direction(self, name: str) -> Better:
        if self._hints.default_better is None:
            raise UnreadableResult(
                f"nothing says whether a higher or a lower {name!r} is better. "
                "Set `better: higher` or `better: lower` in the config, or pass --better"
            )
        return self._hints.default_better


def _median(values: list[float]) -> float:
    """Reduce a process's repeats to one value, since they are not independent samples."""
    middle = statistics.median(values)
    return middle if math.isfinite(middle) else statistics.median_low(values)  # the sum of two can overflow


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text).strip()
