"""The rows of a benchmark report: each metric's status, and the order in which they are shown."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from pacegate_bot.messages.build.quantities import short_names, slowness
from pacegate_bot.messages.markdown import plain
from pacegate_bot.model.builds import Job
from pacegate_runner.protocol import Finding, MetricResult

# Google Benchmark, Go and criterion report one benchmark's speed as several metrics.
_TIMES = ("real_time", "ns/op", "time")
_SAME_SPEED = ("cpu_time", "items_per_second", "bytes_per_second", "MB/s", "thrpt")


class HeadLabel(NamedTuple):
    """What a report calls the head: in a table's header, and in a sentence."""

    column: str
    noun: str


class RowStatus(Enum):
    """A metric's status, in the order of the report's opening count."""

    SLOWER = "slower"
    HELD = "held"
    MISSES_THRESHOLD = "past a threshold"
    FASTER = "faster"
    FASTER_BUT_DIFFERENT = "faster with another result"
    UNCHANGED = "unchanged"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARED = "not compared"
    NOT_JUDGED = "not judged"


def status_of(metric: MetricResult) -> RowStatus:
    comparison = metric.comparison
    if not metric.gated:
        return RowStatus.NOT_JUDGED
    if comparison and metric.slower:
        return RowStatus.HELD if comparison.held or comparison.stands else RowStatus.SLOWER
    if metric.misses_threshold:
        return RowStatus.MISSES_THRESHOLD
    if comparison is None:
        return RowStatus.NOT_COMPARED
    if comparison.faster:
        return RowStatus.FASTER
    return RowStatus.UNCHANGED if comparison.finding is Finding.PASS else RowStatus.INCONCLUSIVE


def importance(metric: MetricResult) -> tuple[int, float]:
    """Sort key: failures, then metrics with a threshold, then gains. Within each group, the largest change first."""
    is_faster = status_of(metric) is RowStatus.FASTER
    rank = [metric.failed, bool(metric.threshold), is_faster, metric.gated, True].index(True)
    factor = math.inf if metric.slower and metric.change is None else slowness(metric, metric.change or 0)
    return rank, factor if is_faster and rank == 2 else -factor


@dataclass(frozen=True)
class Row:
    job: Job
    metric: MetricResult
    name: str  # the metric's name, shortened
    is_repeat: bool  # it only restates its benchmark's time

    @property
    def status(self) -> RowStatus:
        status = status_of(self.metric)
        if status is RowStatus.FASTER and self.job.result and not self.job.ruling.accepted_by:
            return RowStatus.FASTER_BUT_DIFFERENT if self.job.result.has_another_result else status
        return status

    @property
    def is_notable(self) -> bool:
        return self.metric.failed or bool(self.metric.threshold) or self.status is RowStatus.FASTER

    @property
    def label(self) -> str:
        return plain(f"{self.job.name} {self.name}", 400)

    @property
    def subject(self) -> str:
        """The metric's name as the subject of a sentence. The job's name alone is used where that is unambiguous."""
        return plain(self.job.name) if len(self.job.metrics) == 1 or self.name == "throughput" else self.label


def rows_of(jobs: Sequence[Job]) -> list[Row]:
    rows = []
    for job in jobs:
        metrics = {metric.name: metric for metric in job.metrics}
        names = short_names(metrics)
        rows += [Row(job, each, names[each.name], _is_repeat(each, metrics)) for each in job.metrics]
    return sorted(rows, key=lambda row: importance(row.metric))


def _is_repeat(metric: MetricResult, metrics: dict[str, MetricResult]) -> bool:
    benchmark, _, measure = metric.name.rpartition(":")
    times = (metrics.get(f"{benchmark}:{time}") for time in _TIMES if measure in _SAME_SPEED and not metric.threshold)
    return any(time and status_of(time) is status_of(metric) for time in times)


def count(rows: Sequence[Row]) -> str | None:
    """Return the opening count, such as "2 slower, 1 faster, 241 unchanged", or None for a single metric."""
    found = Counter(row.status for row in rows if not row.is_repeat)
    gone = sum(len(result.retired) for result in {row.job.id: row.job.result for row in rows}.values() if result)
    if found.total() + gone < 2 or not any(row.metric.comparison for row in rows):
        return None
    parts = [f"{found[status]:,} {status.value}" for status in RowStatus if found[status]]
    return f"**{', '.join(parts + [f'{gone:,} no longer measured'] * bool(gone))}**"
