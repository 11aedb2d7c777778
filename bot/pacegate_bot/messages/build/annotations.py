"""Makes the annotations of a benchmark job: one for each line that its diagnoses name as a cause."""

from collections.abc import Iterator

from pacegate_bot.messages.build.diagnoses import (
    KINDS,
    SYNC_ON_A_CPU,
    Diagnosed,
    calls,
    diagnosed,
    is_in_repository,
    stalls,
    time,
)
from pacegate_bot.messages.build.metric_rows import rows_of
from pacegate_bot.messages.build.quantities import how_much_worse
from pacegate_bot.messages.markdown import one_line
from pacegate_bot.model.annotations import Annotation, Level
from pacegate_bot.model.builds import Job
from pacegate_runner.protocol.diagnosis import Cause

_LIMIT = 10  # as many of one level as a step of GitHub Actions may print
_LINES_A_BENCHMARK = 3
_CAUSES_A_LINE = 3
_LAST_LINE = 2**31 - 1

_Place = tuple[str, int]


def annotations(job: Job, branch: str) -> tuple[Annotation, ...]:
    """Return the annotations, the likeliest cause first. Where benchmarks share a line, the first one describes it."""
    if not job.result or not job.result.diagnoses:
        return ()
    made: dict[_Place, Annotation] = {}
    for found in diagnosed(rows_of([job])):
        for place, causes in list(_by_line(found).items())[:_LINES_A_BENCHMARK]:
            message = "\n".join(_message(found, causes[:_CAUSES_A_LINE], branch))
            made.setdefault(place, Annotation(*place, _level(found, causes), message, _title(found, causes[0])))
    return tuple(made.values())[:_LIMIT]


def _by_line(found: Diagnosed) -> dict[_Place, list[Cause]]:
    """Group the causes that deserve an annotation. On a pass, mere extra work does only on a line that was changed."""
    lines: dict[_Place, list[Cause]] = {}
    for cause in found.diagnosis.causes:
        if (at := cause.location) is None or not is_in_repository(at) or at.line > _LAST_LINE:
            continue
        if found.is_slower or stalls(cause) or at.is_changed:
            lines.setdefault((at.path, at.line), []).append(cause)
    return lines


def _level(found: Diagnosed, causes: list[Cause]) -> Level:
    if found.is_slower:
        is_likeliest = causes[0] is found.diagnosis.causes[0]
        return "notice" if found.is_accepted else "failure" if is_likeliest else "warning"
    return "warning" if any(map(stalls, causes)) else "notice"


def _title(found: Diagnosed, cause: Cause) -> str:
    row = found.row
    name = one_line(row.job.name if len(row.job.metrics) == 1 else f"{row.job.name} {row.name}", 120)
    odds = "Likely" if cause is found.diagnosis.causes[0] else "Possible"
    return f"{odds} cause: {name} is {how_much_worse(row.metric)}" if found.is_slower else f"New work in {name}"


def _message(found: Diagnosed, causes: list[Cause], branch: str) -> Iterator[str]:
    for cause in causes:
        figures = [form.format(text) for form, text in (("calls {}", calls(cause)), ("{} ms", time(cause))) if text]
        yield f"{KINDS[cause.kind]} {one_line(cause.name)}" + (f" ({', '.join(figures)})" if figures else "")
    yield f"The figures are for one {found.diagnosis.per}, from {one_line(branch)} to this change."
    if found.ran_on_a_cpu and any(cause.kind == "sync" for cause in causes):
        yield SYNC_ON_A_CPU
    if not found.is_slower:
        yield "This does not fail the build."
