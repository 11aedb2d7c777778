"""A benchmark's numbers: the table, and the sentences that say what they mean."""

import re
from collections.abc import Iterator, Sequence

from bot.messages.markup import code, counted, paragraphs, plain, series, table
from bot.model.builds import Job
from runners.figures import figure, percent, signed
from runners.protocol import Comparison, Finding, MetricResult

_ROW_LIMIT = 40
_SENTENCE_LIMIT = 5
_SPEED_UNIT = re.compile(r"(.*/(s|sec|min))|([nuµμm]?s(/.*)?)")


def metrics_of(job: Job) -> tuple[MetricResult, ...]:
    return job.result.metrics if job.result else ()


def worse(metric: MetricResult) -> str:
    return "slower" if _SPEED_UNIT.fullmatch(metric.unit) else "worse"


def failures(job: Job, branch: str) -> list[str]:
    sentences = [text for metric in metrics_of(job) for text in _failures(job, metric, branch)]
    return sentences[:_SENTENCE_LIMIT]


def _subject(job: Job, metric: MetricResult) -> str:
    return plain(job.name if len(metrics_of(job)) == 1 else f"{job.name} {metric.name}")


def _failures(job: Job, metric: MetricResult, branch: str) -> Iterator[str]:
    device = plain(job.device)
    if metric.slower and (comparison := metric.comparison):
        yield (
            f"**{_subject(job, metric)} is {percent(comparison.change)} {worse(metric)} than {code(branch)}** "
            f"on {device}; the tolerance is {percent(comparison.tolerance)}."
        )
    if metric.threshold and not metric.threshold.met:
        side = "under" if metric.better == "higher" else "over"
        threshold = _amount(metric.threshold.value, metric)
        text = f"**{_subject(job, metric)} is {side} its threshold** of {threshold} on {device}."
        if metric.threshold.base_met is False:
            text += f" {code(branch)} misses it too, so this pull request is not the cause."
        yield text


def results_table(jobs: Sequence[Job], branch: str) -> str | None:
    measured = sorted(((job, metric) for job in jobs for metric in metrics_of(job)), key=lambda row: not row[1].failed)
    if not measured:
        return None
    left_out = len(measured) - _ROW_LIMIT
    return paragraphs(
        table(
            ("", "Benchmark", "This PR", "Threshold", code(branch), "Change"),
            ("---", "---", "--:", "--:", "--:", "--:"),
            (_row(job, metric) for job, metric in measured[:_ROW_LIMIT]),
        ),
        f"The log has {counted(left_out, 'more metric')}." if left_out > 0 else None,
    )


def _row(job: Job, metric: MetricResult) -> tuple[str, ...]:
    comparison, threshold = metric.comparison, metric.threshold
    return (
        _mark(metric),
        plain(f"{job.name} {metric.name}"),
        _amount(metric.head, metric),
        f"{'≥' if metric.better == 'higher' else '≤'} {figure(threshold.value)}" if threshold else "none",
        figure(comparison.base) if comparison else "–",
        _change(comparison) if comparison else "not compared",
    )


def _mark(metric: MetricResult) -> str:
    if metric.failed:
        return "❌"
    return "✅" if metric.comparison and metric.comparison.finding is Finding.PASS else "☑️"


def _amount(value: float, metric: MetricResult) -> str:
    return f"{figure(value)} {plain(metric.unit, 30)}".strip()


def _change(comparison: Comparison) -> str:
    return f"{signed(comparison.change)}% ({signed(comparison.low)} to {signed(comparison.high)})"


def notes(job: Job, branch: str) -> Iterator[str]:
    """What a reader needs in order to weigh the table."""
    if not job.result or not job.result.metrics:
        return
    metrics, name = job.result.metrics, plain(job.name)
    yield f"{name} ran on {plain(job.device)}, in {counted(job.result.pairs, 'pair')} of runs."
    if unbounded := [plain(metric.name) for metric in metrics if metric.comparison and not metric.threshold]:
        names = series(unbounded, limit=4)
        yield f"This device has no threshold for {names}, so the comparison with {code(branch)} decides."
    unclear = [
        (each, each.comparison)
        for each in metrics
        if each.comparison and each.comparison.finding is Finding.INCONCLUSIVE
    ]
    for metric, comparison in unclear[:_SENTENCE_LIMIT]:
        bound = comparison.low if metric.better == "higher" else comparison.high
        yield (
            f"The runs were too noisy to show that {plain(metric.name)} is within its {percent(comparison.tolerance)} "
            f"tolerance; they rule out only its being more than {percent(bound)} {worse(metric)}."
        )
