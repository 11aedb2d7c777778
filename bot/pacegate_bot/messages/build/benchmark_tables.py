"""A benchmark's tables: the notable metrics, the rest in a collapsed section, and the profile."""

from collections.abc import Sequence
from itertools import accumulate

from pacegate_bot.messages.build.metric_rows import HeadLabel, Row, RowStatus
from pacegate_bot.messages.build.quantities import amount, change_with_interval, scale_of
from pacegate_bot.messages.markdown import code, folded, paragraphs, plain, table
from pacegate_bot.model.builds import Job
from pacegate_runner.figures import counted, figure, percent
from pacegate_runner.verdict.thresholds import meets

_SHORT_TABLE = 10
_FOLDED_LENGTH = 40_000  # characters, which keeps the comment within GitHub's limit
_MARKS = {
    RowStatus.SLOWER: "❌",
    RowStatus.HELD: "⛔",
    RowStatus.FASTER: "🚀",
    RowStatus.FASTER_BUT_DIFFERENT: "⚠️",
    RowStatus.UNCHANGED: "✅",
    RowStatus.INCONCLUSIVE: "❔",
}


def _split(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    own = [row for row in rows if not row.is_repeat]
    notable = sum(row.is_notable for row in own)
    leading = len(own) if len(own) <= _SHORT_TABLE else min(max(notable, 3), _SHORT_TABLE)
    return own[:leading], own[leading:] + [row for row in rows if row.is_repeat]


def leading_table(rows: Sequence[Row], branch: str, head: HeadLabel) -> str | None:
    return _table([_cells(row) for row in _split(rows)[0]], branch, head) if rows else None


def folded_table(rows: Sequence[Row], branch: str, head: HeadLabel) -> str | None:
    if not (rest := _split(rows)[1]):
        return None
    cells = [_cells(row) for row in rest]
    fitting = sum(length <= _FOLDED_LENGTH for length in accumulate(len(" | ".join(each)) + 5 for each in cells))
    failed = sum(row.metric.failed for row in rest)
    more = f"And {len(rest) - fitting:,} more." if len(rest) > fitting else None
    summary = counted(len(rest), "more metric") + (f", of which {failed:,} failed" if failed else "")
    return folded(summary, paragraphs(_table(cells[:fitting], branch, head), more))


def _table(cells: Sequence[Sequence[str]], branch: str, head: HeadLabel) -> str:
    header = "", "Benchmark", head.column, "Threshold", code(branch), "Change"
    return table(header, ("---", "---", "--:", "--:", "--:", "--:"), cells)


def _cells(row: Row) -> tuple[str, ...]:
    metric, scale = row.metric, scale_of(row.metric)
    return (
        _mark(row),
        row.label,
        amount(metric.head, metric),
        _limits(row),
        scale.number(metric.comparison.base) if metric.comparison else "–",
        change_with_interval(metric),
    )


def _mark(row: Row) -> str:
    metric = row.metric
    if metric.misses_threshold:
        return "❌"
    if row.job.ruling.accepted_by if metric.slower else metric.threshold and not metric.threshold.met:
        return "⚠️"
    return _MARKS.get(row.status, "✅" if metric.threshold else "")


def _limits(row: Row) -> str:
    """Fill the Threshold cell: the threshold or its edit, and the tolerance if the metric exceeded it."""
    metric = row.metric

    def shown(value: float | None) -> str:
        sign = "≥" if metric.better == "higher" else "≤"
        return "none" if value is None else f"{sign} {scale_of(metric).number(value)}"

    def judged(value: float | None) -> str:
        if value is None:
            return shown(value)
        return f"{shown(value)} ({'met' if meets(metric.head, value, metric.better) else 'missed'})"

    limits = []
    if edit := row.job.ruling.threshold_edits.get(metric.name):
        limits.append(f"{judged(edit.old)} → {judged(edit.new)}")
    elif metric.threshold:
        limits.append(shown(metric.threshold.value))
    elif (charted := row.job.charted_threshold(metric.name)) is not None:
        limits.append(f"{shown(charted)} (not enforced)")
    if metric.comparison and metric.slower:
        limits.append(f"{percent(metric.comparison.tolerance)} tolerance")
    return "; ".join(limits) or ("none" if metric.gated else "not judged")


def profile_table(job: Job, branch: str) -> str | None:
    """Render the operators that grew, for a result that has no diagnosis with causes, as from an older runner."""
    if not job.result or not job.result.profile or job.ruling.accepted_by:
        return None
    if any(each.causes for each in job.result.diagnoses):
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
        f"The operators whose cost grew most in one step of {plain(job.name)}, from {code(branch)} to this change:",
        table(("Operator or kernel", "Calls", "Self time, ms"), ("---", "--:", "--:"), rows),
    )
