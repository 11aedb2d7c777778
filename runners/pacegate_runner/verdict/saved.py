"""Runs the sequential test on saved samples, for `pacegate judge`. The saved pairs are the whole budget."""

from collections.abc import Mapping
from dataclasses import dataclass

from pacegate_runner.protocol import Better, Finding, MetricResult, Samples
from pacegate_runner.verdict.sequential_test import SequentialTest
from pacegate_runner.verdict.series import Series, typical


@dataclass(frozen=True)
class SavedMetric:
    better: Better
    samples: Samples


def judge_saved(metrics: Mapping[str, SavedMetric], tolerance: float) -> tuple[Finding, int, list[MetricResult]]:
    """Return the verdict, the pairs that it took, and each metric's result. Metrics may differ in their pair counts."""
    test = SequentialTest({name: Series(metric.better, tolerance) for name, metric in metrics.items()})
    budget, pairs = max(len(metric.samples.base) for metric in metrics.values()), 0
    while pairs < budget and test.wants_more:
        samples = {name: metric.samples for name, metric in metrics.items() if pairs < len(metric.samples.base)}
        pair = {name: (each.base[pairs], each.head[pairs]) for name, each in samples.items()}
        pairs += 1
        test.add(pair, pairs / budget)
    test.conclude()
    results = [
        MetricResult(
            name=name,
            unit="",
            better=each.series.better,
            head=typical(each.counted(each.series.head)),
            comparison=each.comparison(),
            samples=Samples(base=tuple(each.series.base), head=tuple(each.series.head)),
        )
        for name, each in test.metrics.items()
    ]
    return test.finding, pairs, results
