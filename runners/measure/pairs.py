"""Measures a benchmark in pairs of whole runs, each pair in random order."""

import random
import statistics
from collections.abc import Mapping, Sequence

from runners.devices import threshold_for
from runners.formats import native
from runners.formats.metric import Metric, UnreadableResult
from runners.protocol import Benchmark, Device, Finding, JobResult, Limits, MetricResult, ThresholdCheck
from runners.verdict.paired import LOOKS, compare
from runners.workspace.process import JobProblem
from runners.workspace.side import Side

Run = Mapping[str, Metric]


def measure(benchmark: Benchmark, base: Side, head: Side, device: Device) -> JobResult:
    watch = head.watch
    started = watch.elapsed
    runs: dict[Side, list[Run]] = {base: [], head: []}
    for pairs in LOOKS:
        while len(runs[head]) < pairs:
            number = len(runs[head]) + 1
            for side in random.sample([base, head], 2):
                watch.say(f"Pair {number}, {side.name}: {benchmark.command}")
                runs[side].append(_run(side, benchmark.command))
            _require_same_metrics(benchmark, runs[base], runs[head])
        metrics = [_judge(name, benchmark, runs[base], runs[head], device) for name in runs[head][0]]
        findings = {metric.comparison.finding for metric in metrics if metric.comparison}
        if Finding.FAIL in findings or Finding.INCONCLUSIVE not in findings:
            break
        if (watch.elapsed - started) * 1.6 > benchmark.budget_seconds:  # the next look takes about that much more
            break
    return JobResult(metrics=tuple(metrics), pairs=pairs)


def _run(side: Side, command: str) -> Run:
    try:
        metrics = native.read(side.run("the benchmark", command, keep=True))
    except UnreadableResult as error:
        raise side.problem(f"the benchmark's result cannot be read: {error}") from error
    if not metrics:
        raise side.problem("the benchmark reported no metric")
    if flat := next((metric for metric in metrics if metric.value <= 0), None):
        raise side.problem(
            f"the benchmark reported {flat.name} as {flat.value:g}; only positive values can be compared"
        )
    return {metric.name: metric for metric in metrics}


def _require_same_metrics(benchmark: Benchmark, base: Sequence[Run], head: Sequence[Run]) -> None:
    reported = head[-1]
    if missing := sorted({*benchmark.metrics, *base[0], *head[0]} - reported.keys()):
        raise JobProblem(
            f"the benchmark did not report {', '.join(missing[:10])}; it reported {', '.join(list(reported)[:10])}"
        )
    if base[-1].keys() != base[0].keys() or reported.keys() != head[0].keys():
        raise JobProblem("the benchmark reports different metrics from run to run")
    for name, before in base[-1].items():
        if (before.unit, before.better) != (reported[name].unit, reported[name].better):
            raise JobProblem(f"the unit or direction of {name} differs from the base's")


def _judge(name: str, benchmark: Benchmark, base: Sequence[Run], head: Sequence[Run], device: Device) -> MetricResult:
    metric, limits = head[0][name], benchmark.metrics.get(name, Limits())
    before, after = [run[name].value for run in base if name in run], [run[name].value for run in head]
    tolerance = benchmark.tolerance if limits.tolerance is None else limits.tolerance
    comparison = compare(before, after, metric.better, tolerance, len(base[0])) if before else None
    estimate, check = statistics.geometric_mean(after), None
    if (threshold := threshold_for(limits.thresholds, device)) is not None:
        sign = 1 if metric.better == "higher" else -1
        base_met = sign * comparison.base >= sign * threshold if comparison else None
        check = ThresholdCheck(value=threshold, met=sign * estimate >= sign * threshold, base_met=base_met)
    return MetricResult(
        name=name,
        unit=metric.unit,
        better=metric.better,
        head=estimate,
        comparison=comparison,
        threshold=check,
        base_samples=tuple(before),
        head_samples=tuple(after),
    )
