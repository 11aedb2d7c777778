"""Runs the sequential test on saved samples, for `pacegate judge`.

Samples that a job saved carry its settings and the course of its budget, so their test is the job's own, repeated.
For other samples, or another tolerance, the saved pairs are the whole budget.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from pacegate_runner.protocol import DEFAULT_TOLERANCE, Better, Device, Finding, Limits, MetricResult, Samples
from pacegate_runner.protocol.message import Count, Message
from pacegate_runner.verdict.judgement import Judgement
from pacegate_runner.verdict.sequential_test import SequentialTest
from pacegate_runner.verdict.series import Series, typical
from pacegate_runner.verdict.thresholds import check_threshold

_ANY_DEVICE = Device(kind="cpu", name="")


class Settings(Message):
    """What a metric was judged by. The last four fields are the job's, and the same for all its metrics."""

    tolerance: float = Field(default=DEFAULT_TOLERANCE, ge=0)
    gated: bool = True
    threshold: float | None = None
    if_base_misses: Literal["fail", "warn"] = "fail"
    may_be_rounded: bool = True
    failed_before: bool = False
    earlier_builds: Count = 0
    thorough: bool = False
    focuses: bool = False
    concluded: bool = True


@dataclass(frozen=True)
class SavedMetric:
    better: Better
    samples: Samples  # with no base, if only the head reports it
    settings: Settings = field(default_factory=Settings)
    earlier: Samples = field(default_factory=Samples)  # from earlier builds of the patch
    progress: Mapping[int, float] = field(default_factory=dict)  # the budget used, by the pair of each sample


def judge_saved(
    metrics: Mapping[str, SavedMetric], tolerance: float | None = None
) -> tuple[Finding, int, list[MetricResult]]:
    """Return the verdict, the pairs that it took, and each metric's result. Metrics may differ in their pair counts."""
    compared = {name: metric for name, metric in metrics.items() if metric.samples.base}
    job = next(iter(metrics.values())).settings
    series = {name: _series(metric, tolerance) for name, metric in compared.items()}
    test = SequentialTest(series, job.earlier_builds, thorough=job.thorough, focuses=job.focuses)
    if tolerance is None and all(metric.progress for metric in compared.values()):
        pairs = _repeat(test, compared)
        if job.concluded:
            test.conclude()
    else:
        pairs = _use_as_budget(test, compared)
        test.conclude()
    results = [_result(name, metric, test.metrics.get(name)) for name, metric in metrics.items()]
    return Finding.FAIL if any(each.misses_threshold for each in results) else test.finding, pairs, results


def _series(metric: SavedMetric, tolerance: float | None) -> Series:
    own = metric.settings
    allowed = own.tolerance if tolerance is None else tolerance
    return Series(metric.better, allowed, metric.earlier, own.failed_before, own.gated, own.may_be_rounded)


def _repeat(test: SequentialTest, metrics: Mapping[str, SavedMetric]) -> int:
    pairs: dict[int, dict[str, tuple[float, float]]] = {}
    progress: dict[int, float] = {}
    for name, metric in metrics.items():
        progress |= metric.progress
        for pair, base, head in zip(metric.progress, metric.samples.base, metric.samples.head, strict=True):
            pairs.setdefault(pair, {})[name] = base, head
    for pair in sorted(pairs):
        test.add(pairs[pair], progress[pair])
    return len(pairs)


def _use_as_budget(test: SequentialTest, metrics: Mapping[str, SavedMetric]) -> int:
    budget, pairs = max((len(metric.samples.base) for metric in metrics.values()), default=0), 0
    while pairs < budget and test.wants_more:
        samples = {name: metric.samples for name, metric in metrics.items() if pairs < len(metric.samples.base)}
        pair = {name: (each.base[pairs], each.head[pairs]) for name, each in samples.items()}
        pairs += 1
        test.add(pair, pairs / budget)
    return pairs


def _result(name: str, metric: SavedMetric, judgement: Judgement | None) -> MetricResult:
    own, comparison = metric.settings, judgement.comparison() if judgement else None
    head = typical(judgement.counted(judgement.series.head) if judgement else metric.samples.head)
    limits = Limits(thresholds={} if own.threshold is None else {"*": own.threshold}, if_base_misses=own.if_base_misses)
    return MetricResult(
        name=name,
        unit="",
        better=metric.better,
        head=head,
        comparison=comparison,
        threshold=check_threshold(limits, _ANY_DEVICE, metric.better, head, comparison.base if comparison else None),
        samples=Samples(base=tuple(judgement.series.base), head=tuple(judgement.series.head))
        if judgement
        else metric.samples,
        gated=own.gated,
    )
