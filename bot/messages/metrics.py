"""A benchmark's tables: the metrics that matter, the rest, and the profile."""

from collections.abc import Sequence

from bot.messages.findings import amount, is_better
from bot.messages.markup import code, folded, paragraphs, plain, table
from bot.model.builds import Job
from runners.figures import counted, figure, signed
from runners.protocol import Comparison, Finding, MetricResult
from runners.verdict.thresholds import meets

_SHORT_TABLE = 10
_FOLDED_LIMIT = 300  # keeps the comment within GitHub's limit

Row = tuple[Job, MetricResult]


def importance(metric: MetricResult) -> tuple[bool, bool, bool, float]:
    """Sorts what failed first, then what has a threshold or got better, then by how much was lost."""
    return not metric.failed, not metric.threshold, not is_better(metric), -metric.loss(metric.change or 0)


def _split(jobs: Sequence[Job]) -> tuple[list[Row], list[Row]]:
    rows = sorted(((job, metric) for job in jobs for metric in job.metrics), key=lambda row: importance(row[1]))
    notable = sum(not all(importance(metric)[:3]) for _, metric in rows)
    leading = len(rows) if len(rows) <= _SHORT_TABLE else min(max(notable, 3), _SHORT_TABLE)
    return rows[:leading], rows[leading:]


def leading_table(jobs: Sequence[Job], branch: str) -> str | None:
    rows, _ = _split(jobs)
    return _table(rows, branch) if rows else None


def folded_table(jobs: Sequence[Job], branch: str) -> str | None:
    if not (rows := _split(jobs)[1]):
        return None
    failed = sum(metric.failed for _, metric in rows)
    rest = f"And {len(rows) - _FOLDED_LIMIT:,} more." if len(rows) > _FOLDED_LIMIT else None
    summary = counted(len(rows), "more metric") + (f", of which {failed:,} failed" if failed else "")
    return folded(summary, paragraphs(_table(rows[:_FOLDED_LIMIT], branch), rest))


def _table(rows: Sequence[Row], branch: str) -> str:
    header = "", "Benchmark", "This PR", "Threshold", code(branch), "Change"
    return table(header, ("---", "---", "--:", "--:", "--:", "--:"), (_cells(*row) for row in rows))


def _cells(job: Job, metric: MetricResult) -> tuple[str, ...]:
    comparison = metric.comparison
    return (
        _mark(job, metric),
        plain(f"{job.name} {metric.name}", 120),
        amount(metric.head, metric),
        _threshold(job, metric),
        figure(comparison.base) if comparison else "–",
        change_with_interval(comparison) if comparison else "not compared",
    )


def _mark(job: Job, metric: MetricResult) -> str:
    if metric.misses_threshold or (metric.slower and not job.ruling.accepted_by):
        return "❌"
    if metric.slower or (metric.threshold and not metric.threshold.met):
        return "⚠️"
    if metric.comparison is None:
        return "✅" if metric.threshold else ""
    return "🚀" if is_better(metric) else "✅" if metric.comparison.finding is Finding.PASS else "❔"


def _threshold(job: Job, metric: MetricResult) -> str:
    def shown(value: float | None) -> str:
        return "none" if value is None else f"{'≥' if metric.better == 'higher' else '≤'} {figure(value)}"

    def judged(value: float | None) -> str:
        return shown(value) + (
            "" if value is None else " (met)" if meets(metric.head, value, metric.better) else " (missed)"
        )

    if edit := job.ruling.threshold_edits.get(metric.name):
        return f"{judged(edit.old)} → {judged(edit.new)}"
    return shown(metric.threshold.value if metric.threshold else None)


def change_with_interval(comparison: Comparison) -> str:
    if comparison.change is None:
        return "up from 0" if comparison.base == 0 else "too large to show"
    if comparison.low is None or comparison.high is None or signed(comparison.low) == signed(comparison.high):
        return f"{signed(comparison.change)}%"
    return f"{signed(comparison.change)}% ({signed(comparison.low)} to {signed(comparison.high)})"


def profile_table(job: Job, branch: str) -> str | None:
    if not job.result or not job.result.profile or job.ruling.accepted_by:
        return None
    rows = (
        (
            code(each.name[:80]),
            f"{figure(each.base_calls)} → {figure(each.head_calls)}",
            f"{each.base_seconds * 1000:,.3f} → {each.head_seconds * 1000:,.3f}",
        )
        for each in job.result.profile
    )
    return paragraphs(
        f"What grew most in one step of {plain(job.name)}, from {code(branch)} to this change:",
        table(("Operator or kernel", "Calls", "Own time, ms"), ("---", "--:", "--:"), rows),
    )
