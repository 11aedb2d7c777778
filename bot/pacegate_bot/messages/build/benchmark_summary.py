"""The wording of a benchmark's verdict: the headlines above its table, and the notes below it."""

import math
from collections.abc import Iterator, Sequence

from pacegate_bot.messages.build import checks
from pacegate_bot.messages.build.metric_rows import HeadLabel, Row, RowStatus
from pacegate_bot.messages.build.quantities import amount, better, size, slowness, worse
from pacegate_bot.messages.markdown import code, plain, series
from pacegate_bot.model.builds import Job
from pacegate_runner.figures import counted, percent
from pacegate_runner.protocol import Conditions, JobResult, MetricResult

_SENTENCE_LIMIT = 3
_BUSY_NEIGHBOURS = 0.5  # cores
_CLOCK_SWING = 0.9


def headlines(rows: Sequence[Row], branch: str, head: HeadLabel) -> list[str]:
    own = [row for row in rows if not row.is_repeat]
    failures = [text for row in own for text in _failures(row, branch, head)]
    gains = [
        f"🚀 {row.subject} is {size(row.metric, row.metric.change)} {better(row.metric)} than {code(branch)}."
        for row in own
        if row.status is RowStatus.FASTER
    ]
    return (failures + gains)[:_SENTENCE_LIMIT]


def _failures(row: Row, branch: str, head: HeadLabel) -> Iterator[str]:
    metric, device, name = row.metric, plain(row.job.device), row.subject
    if metric.slower and (comparison := metric.comparison) and not row.job.ruling.accepted_by:
        tolerance, against = percent(comparison.tolerance), f"{worse(metric)} than {code(branch)}"
        pairs, how_much = counted(comparison.pairs, "pair"), size(metric, metric.change)
        if comparison.stands:
            yield (
                f"**{name} was {against} in an earlier build, and still fails:** this patch's {pairs} "
                f"do not show that it is within the tolerance of {tolerance}."
            )
        elif comparison.held:
            yield (
                f"**{name} looks {how_much} {against}** on {device}. The job had time for only {pairs}, too few to "
                "be sure, but a slowdown this large still fails. A longer `timeout` allows more pairs."
            )
        else:
            yield f"**{name} is {how_much} {against}** on {device}; the tolerance is {tolerance}."
    if (threshold := metric.threshold) and not threshold.met:
        side, base = "under" if metric.better == "higher" else "over", code(branch)
        claim = f"⚠️ {name} is {side} its threshold" if threshold.excused else f"**{name} is {side} its threshold**"
        cause = f" {base} misses it too, so {head.noun} is not the cause." if threshold.base_met is False else ""
        yield f"{claim} of {amount(threshold.value, metric)} on {device}.{cause}"


def waivers(job: Job) -> Iterator[str]:
    ruling, name = job.ruling, plain(job.name)
    if ruling.accepted_by and job.result:
        parts, reason = _accepted_parts(job.result, name), plain(ruling.reason, 1000)
        what, verb = series(parts), "were" if len(parts) > 1 else "was"
        yield f"{what[:1].upper()}{what[1:]} {verb} accepted by {code(ruling.accepted_by)}: {reason}"
    if ruling.threshold_edits:
        edited = f"This pull request edits the threshold of {name} {series(map(plain, ruling.threshold_edits))}"
        if ruling.edits_approved:
            yield f"{edited}. An approver of the config approved the edit, so the new threshold applies."
        else:
            yield f"{edited}. The old one applies until an approver of the config comments `/approve` on this commit."
    if ruling.edited_files:
        yield (
            f"⚠️ This pull request edits {series(map(code, ruling.edited_files))}, part of the benchmark {name} itself. "
            + _which_version(job)
        )


def _accepted_parts(result: JobResult, name: str) -> list[str]:
    parts = {
        f"the slowdown of {name}": any(metric.slower for metric in result.metrics),
        f"the difference in {checks.names(result.differences)}": result.differences,
        f"the retirement of {series(map(code, result.retired), limit=5)}": result.retired,
        f"the repair of {name}, which is broken on the base,": result.repairs_base,
    }
    return [part for part, applies in parts.items() if applies]


def _which_version(job: Job) -> str:
    if job.spec.benchmark and job.spec.benchmark.harness:
        return "Both sides ran the base's version of the `harness:` paths."
    return "Check that both sides still measure the same thing."


def notes(job: Job, rows: Sequence[Row], branch: str) -> Iterator[str]:
    """Yield the notes below the table: where and how the job ran, what is inconclusive, and what disturbed it."""
    if (result := job.result) is None or not result.metrics or (result.error and not result.is_incomplete):
        return
    rows = [row for row in rows if row.job is job]
    where = f"{plain(job.name)} ran on {plain(job.device)}"
    if any(metric.comparison for metric in result.metrics):
        yield f"{where}, in {_pairs(result)}."
        yield from _what_was_compared(job, result, rows, branch)
    else:
        yield f"{where}, {'once, ' if result.pairs < 2 else ''}with no comparison."
    yield from checks.notes(job, branch)
    inconclusive = [row for row in rows if row.status is RowStatus.INCONCLUSIVE and not row.is_repeat]
    if result.passed:
        yield from _inconclusive(inconclusive)
    elif inconclusive and result.cut_short:
        yield "Measuring stopped at the failure, so the metrics marked ❔ are inconclusive and may be slower too."
    elif inconclusive:
        yield "The metrics marked ❔ were still inconclusive when the budget ended."
    yield from (plain(note, 300) for note in result.notes)
    yield from _disturbances(result.conditions, is_in_doubt=bool(inconclusive) or not result.passed)


def _pairs(result: JobResult) -> str:
    earlier = max(each.comparison.pairs - len(each.samples.base) for each in result.metrics if each.comparison)
    has_samples = any(each.samples.base for each in result.metrics)
    pooled = f", pooled with {earlier:,} from earlier builds of this patch" if has_samples and earlier > 0 else ""
    past = result.pairs_past_budget
    extra = f", {past:,} of them past the budget, for metrics that looked slower" if past else ""
    return counted(result.pairs, "pair") + extra + pooled


def _what_was_compared(job: Job, result: JobResult, rows: Sequence[Row], branch: str) -> Iterator[str]:
    limits = job.spec.benchmark.metrics.values() if job.spec.benchmark else ()
    if any(each.thresholds for each in limits) and not any(metric.threshold for metric in result.metrics):
        yield f"This device has no threshold for it, so the comparison with {code(branch)} decides."
    uncompared = (row for row in rows if row.status is RowStatus.NOT_COMPARED)
    if new := [plain(row.name) for row in uncompared if row.metric.name not in result.retired]:
        yield f"{code(branch)} does not report {series(new, 'or', limit=4)}, so that is not compared."
    if result.retired and not result.problem and not job.ruling.accepted_by:
        yield f"It no longer measures {series(map(plain, result.retired), 'or', limit=4)}."
    if disturbed := [plain(row.name) for row in rows if row.metric.comparison and row.metric.comparison.outliers]:
        yield f"The figures for {series(disturbed, limit=4)} leave out an outlier."


def _inconclusive(rows: Sequence[Row]) -> Iterator[str]:
    if len(rows) > _SENTENCE_LIMIT:
        widest = max(rows, key=lambda row: _worst_slowness(row.metric))
        yield f"{len(rows):,} metrics, marked ❔, were still inconclusive when the budget ended."
        yield f"The least certain, {plain(widest.name)}, {_could_be(widest.metric)}."
        return
    for row in rows:
        metric, name = row.metric, plain(row.name)
        if metric.comparison and metric.loss(metric.change or 0) > metric.comparison.tolerance:
            looks = f"{size(metric, metric.change)} {worse(metric)}"
            yield f"⚠️ {name} looks {looks}, but the budget ended before that could be confirmed."
        else:
            yield f"The result for {name} was still inconclusive when the budget ended."
        yield f"It {_could_be(metric)}."


def _worst_slowness(metric: MetricResult) -> float:
    return math.inf if metric.worst_loss is None else slowness(metric, metric.loss(metric.worst_loss))


def _could_be(metric: MetricResult) -> str:
    if metric.worst_loss is None:
        return f"could be {worse(metric)} by any amount"
    return f"could be up to {size(metric, metric.loss(metric.worst_loss))} {worse(metric)}"


def _disturbances(conditions: Conditions, *, is_in_doubt: bool) -> Iterator[str]:
    if conditions.throttling:
        heat = f", at up to {conditions.celsius} °C" if conditions.celsius else ""
        yield f"The GPU was throttled by {series(map(plain, conditions.throttling))}{heat}."
    if conditions.foreign_processes:
        yield f"The GPU was shared with {counted(conditions.foreign_processes, 'other program')}."
    if is_in_doubt and conditions.clock_mhz and conditions.clock_mhz[0] < _CLOCK_SWING * conditions.clock_mhz[1]:
        yield f"The GPU's clock varied between {conditions.clock_mhz[0]:,} and {conditions.clock_mhz[1]:,} MHz."
    if is_in_doubt and conditions.foreign_cores > _BUSY_NEIGHBOURS:
        yield f"Other programs kept {conditions.foreign_cores:.1f} CPU cores busy during the run."
