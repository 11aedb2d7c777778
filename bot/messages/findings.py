"""The sentences that say what a benchmark's numbers mean."""

from collections.abc import Iterator

from bot.messages.markup import code, plain, series
from bot.model.builds import Job
from runners.figures import counted, figure, percent
from runners.formats.units import is_speed
from runners.protocol import Conditions, Finding, MetricResult

_SENTENCE_LIMIT = 4
_BUSY_NEIGHBOURS = 0.5  # cores
_CLOCK_SWING = 0.9


def worse(metric: MetricResult) -> str:
    return "slower" if is_speed(metric.unit) else "worse"


def size(metric: MetricResult) -> str:
    return "measurably" if metric.change is None else percent(metric.change)


def subject(job: Job, metric: MetricResult) -> str:
    return plain(job.name if len(job.metrics) == 1 or metric.name == "throughput" else f"{job.name} {metric.name}")


def amount(value: float, metric: MetricResult) -> str:
    return f"{figure(value)} {plain(metric.unit, 30)}".strip()


def is_better(metric: MetricResult) -> bool:
    """Surely better, and by more than the tolerance at the best estimate."""
    comparison, worst = metric.comparison, metric.worst_loss
    if comparison is None or comparison.change is None or worst is None:
        return False
    return worst < 0 and -metric.loss(comparison.change) > comparison.tolerance


def headlines(job: Job, branch: str) -> list[str]:
    failures = [text for metric in job.metrics for text in _failures(job, metric, branch)]
    gains = [
        f"🚀 {subject(job, each)} is {size(each)} {'faster' if is_speed(each.unit) else 'better'} than {code(branch)}."
        for each in job.metrics
        if is_better(each)
    ]
    return (failures + gains)[:_SENTENCE_LIMIT]


def _failures(job: Job, metric: MetricResult, branch: str) -> Iterator[str]:
    device, name = plain(job.device), subject(job, metric)
    if metric.slower and (comparison := metric.comparison) and not job.ruling.accepted_by:
        tolerance, against = percent(comparison.tolerance), f"{worse(metric)} than {code(branch)}"
        if comparison.stands:
            yield (
                f"**{name} was found {against} earlier, and that stands:** all {counted(comparison.pairs, 'pair')} "
                f"for this patch together do not show it within the tolerance of {tolerance}."
            )
        else:
            yield f"**{name} is {size(metric)} {against}** on {device}; the tolerance is {tolerance}."
    if (threshold := metric.threshold) and not threshold.met:
        side = "under" if metric.better == "higher" else "over"
        claim = f"⚠️ {name} is {side} its threshold" if threshold.excused else f"**{name} is {side} its threshold**"
        cause = (
            f" {code(branch)} misses it too, so this pull request is not the cause."
            if threshold.base_met is False
            else ""
        )
        yield f"{claim} of {amount(threshold.value, metric)} on {device}.{cause}"


def rulings(job: Job) -> Iterator[str]:
    ruling, name = job.ruling, plain(job.name)
    if ruling.accepted_by:
        yield f"The slowdown of {name} was accepted by {code(ruling.accepted_by)}: {plain(ruling.reason, 1000)}"
    if ruling.threshold_edits:
        edited = f"This pull request edits the threshold of {name} {series(map(plain, ruling.threshold_edits))}"
        if ruling.edits_approved:
            yield f"{edited}. An approver of the config has approved that, so the new one counts."
        else:
            yield f"{edited}. The old one counts until an approver of the config comments `/approve` on this commit."
    if ruling.edited_files:
        yield (
            f"⚠️ This pull request edits {series(map(code, ruling.edited_files))}, part of the benchmark {name} itself. "
            + _which_version(job)
        )


def _which_version(job: Job) -> str:
    if job.spec.benchmark and job.spec.benchmark.harness:
        return "Both sides ran the base's version of the `harness:` paths."
    return "Check that both sides still measure the same thing."


def notes(job: Job, branch: str) -> Iterator[str]:
    """What a reader needs in order to weigh the table."""
    if (result := job.result) is None or not result.metrics or result.problem:
        return
    compared = [(metric, metric.comparison) for metric in result.metrics if metric.comparison]
    where = f"{plain(job.name)} ran on {plain(job.device)}"
    if not compared:
        yield f"{where}, once, with no comparison."
    else:
        earlier = max(comparison.pairs for _, comparison in compared) - result.pairs
        pooled = f", pooled with {earlier:,} from earlier builds of this patch" if earlier > 0 else ""
        yield f"{where}, in {counted(result.pairs, 'pair')}{pooled}."
        if not any(metric.threshold for metric in result.metrics):
            yield f"This device has no threshold for it, so the comparison with {code(branch)} decides."
        if new := [plain(metric.name) for metric in result.metrics if not metric.comparison]:
            yield f"{code(branch)} does not report {series(new, 'or', limit=4)}, so that is not compared."
    # A failure ends the build before the other metrics are settled, which is then beside the point.
    unclear = [
        metric for metric, comparison in compared if comparison.finding is Finding.INCONCLUSIVE and result.passed
    ]
    yield from map(_what_is_ruled_out, unclear[:_SENTENCE_LIMIT])
    if len(unclear) > _SENTENCE_LIMIT:
        yield f"The same goes for {len(unclear) - _SENTENCE_LIMIT:,} more, marked ❔."
    yield from (plain(note, 300) for note in result.notes)
    yield from _disturbances(result.conditions, is_in_doubt=bool(unclear) or not result.passed)


def _what_is_ruled_out(metric: MetricResult) -> str:
    opening = f"The budget ended before it was clear whether {plain(metric.name)} is within its tolerance"
    if metric.comparison and metric.loss(metric.change or 0) > metric.comparison.tolerance:
        opening = (
            f"⚠️ {plain(metric.name)} looks {size(metric)} {worse(metric)}, but the budget ended before that was sure"
        )
    if metric.worst_loss is None:
        return f"{opening}, and nothing is ruled out."
    return f"{opening}; only its being more than {percent(metric.worst_loss)} {worse(metric)} is ruled out."


def _disturbances(conditions: Conditions, *, is_in_doubt: bool) -> Iterator[str]:
    if conditions.throttling:
        heat = f", at up to {conditions.celsius} °C" if conditions.celsius else ""
        yield f"The GPU was throttled by {series(map(plain, conditions.throttling))}{heat}."
    if conditions.foreign_processes:
        yield f"The GPU was shared with {counted(conditions.foreign_processes, 'other program')}."
    if is_in_doubt and conditions.clock_mhz and conditions.clock_mhz[0] < _CLOCK_SWING * conditions.clock_mhz[1]:
        yield f"Its clock moved between {conditions.clock_mhz[0]:,} and {conditions.clock_mhz[1]:,} MHz."
    if is_in_doubt and conditions.foreign_cores > _BUSY_NEIGHBOURS:
        yield f"Other programs kept {conditions.foreign_cores:.1f} CPU cores busy meanwhile."
