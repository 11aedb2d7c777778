"""Formats a local comparison or calibration: as Markdown for a terminal or a CI summary, or as JSON."""

import json
from collections.abc import Iterator, Sequence

from pacegate_bot.messages.build.metric_rows import HeadLabel
from pacegate_bot.messages.build.quantities import amount
from pacegate_bot.messages.build.report import report
from pacegate_bot.messages.markdown import fenced, paragraphs, plain, table
from pacegate_bot.model.builds import Job
from pacegate_runner.figures import counted, percent, span
from pacegate_runner.protocol import Device, Finding, JobResult, MetricResult
from pacegate_runner.verdict.calibration import THRESHOLD_MARGIN, calibrate


def verdict_of(result: JobResult) -> str:
    if result.error:
        return "error"
    if not result.passed:
        return Finding.FAIL
    findings = {metric.comparison.finding for metric in result.metrics if metric.comparison and metric.gated}
    return Finding.INCONCLUSIVE if Finding.INCONCLUSIVE in findings else Finding.PASS


def metric_record(metric: MetricResult) -> dict[str, object]:
    comparison = metric.comparison
    numbers = {key: getattr(comparison, key, None) for key in ("base", "change", "low", "high", "tolerance", "pairs")}
    verdict = Finding.FAIL if metric.failed else comparison.finding if comparison and metric.gated else None
    return metric.model_dump(include={"name", "unit", "better"}) | {"verdict": verdict, "head": metric.head} | numbers


def comparison_record(result: JobResult) -> dict[str, object]:
    return {
        "verdict": verdict_of(result),
        "pairs": result.pairs,
        "metrics": [metric_record(metric) for metric in result.metrics],
        **result.model_dump(mode="json", include={"problem", "seconds", "measuring", "notes", "profile", "conditions"}),
        "retired": result.retired,
        "checks": [each.model_dump(mode="json") for each in result.checks],
        "diagnoses": [each.model_dump(exclude={"stacks", "base_trace", "head_trace"}) for each in result.diagnoses],
    }


def comparison_markdown(job: Job, base: str, head: str) -> str:
    assert job.result is not None
    word = {"error": "COULD NOT MEASURE"}.get(verdict := verdict_of(job.result), verdict.upper())
    body = report([job], base, head=HeadLabel("Head", "the head"))
    return paragraphs(f"**{word}**: {plain(head)} against {plain(base)}", body)


def calibration_markdown(job: Job) -> str:
    assert job.result is not None
    assert job.device is not None
    metrics = [metric for metric in job.metrics if metric.gated]
    found = [(metric, calibrate(metric, len(metrics))) for metric in metrics]
    header = "Metric", "Value", "Noise of a pair", "Smallest slowdown caught 9 times in 10"
    rows = (
        (
            plain(metric.name),
            amount(metric.head, metric),
            "–" if each.noise is None else f"±{percent(each.noise)}",
            "–" if each.catchable is None else percent(each.catchable),
        )
        for metric, each in found
    )
    return paragraphs(
        f"Unchanged code against itself on {plain(job.device)}: "
        f"{counted(job.result.pairs, 'pair')} in {span(job.result.seconds)}.",
        table(header, ("---", "--:", "--:", "--:"), rows),
        f"Thresholds for this device, {percent(THRESHOLD_MARGIN)} beyond the worst run. Paste them into the job:",
        fenced("\n".join(_thresholds([(metric.name, each.threshold) for metric, each in found], job.device))),
    )


def _thresholds(values: Sequence[tuple[str, float]], device: Device) -> Iterator[str]:
    model = device.name.removeprefix("NVIDIA ")
    key = "cpu" if device.kind == "cpu" else model if device.count == 1 else f"{device.count}x{model}"
    yield from ("if_base_misses: warn", "metrics:")
    for name, threshold in values:
        yield f"  {_as_key(name)}:\n    threshold: {{{_as_key(key)}: {threshold:.12g}}}"


def _as_key(text: str) -> str:
    return text if text.replace("_", "").isalnum() else json.dumps(text, ensure_ascii=False)
