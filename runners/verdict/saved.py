"""Judges samples that were saved, with the pairs at hand as the budget."""

from collections.abc import Mapping
from dataclasses import dataclass

from runners.protocol import Better, Finding, MetricResult, Samples
from runners.verdict.series import Series, typical
from runners.verdict.trial import Trial


@dataclass(frozen=True)
class SavedMetric:
    better: Better
    samples: Samples


def judge_saved(metrics: Mapping[str, SavedMetric], tolerance: float) -> tuple[Finding, int, list[MetricResult]]:
    """The verdict, the pairs that it took, and each metric. One with fewer pairs than the rest ends with its last."""
    trial = Trial({name: Series(metric.better, tolerance) for name, metric in metrics.items()})
    budget, pairs = max(len(metric.samples.base) for metric in metrics.values()), 0
    while pairs < budget and not trial.is_over:
        samples = {name: metrics[name].samples for name in trial.undecided}
        pair = {name: (each.base[pairs], each.head[pairs]) for name, each in samples.items() if pairs < len(each.base)}
        pairs += 1
        trial.add(pair, pairs / budget)
    results = [
        MetricResult(
            name=name,
            unit="",
            better=series.better,
            head=typical(series.head),
            comparison=trial.comparison(name),
            samples=Samples(base=tuple(series.base), head=tuple(series.head)),
        )
        for name, series in trial.series.items()
    ]
    return trial.finding, pairs, results
