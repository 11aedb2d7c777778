"""The wording of a diagnosis: the counts that changed, whether the host or the device is slower, and the likely causes.

All of a diagnosis comes from the pull request's code, so its text is escaped and its length is bounded.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from pacegate_bot.messages.build.metric_rows import Row
from pacegate_bot.messages.links import BuildLinks
from pacegate_bot.messages.markdown import code, folded, link, paragraphs, series, table
from pacegate_runner.figures import counted, figure
from pacegate_runner.protocol.diagnosis import CAUSES_LIMIT, Cause, Diagnosis, Location

# The singular and plural of each count, in the order of a sentence. All but the last are for one step.
_COUNTS = {
    "host_syncs": ("host sync", "host syncs"),
    "graph_breaks": ("graph break", "graph breaks"),
    "copies": ("copy between host and device", "copies between host and device"),
    "kernel_launches": ("kernel launch", "kernel launches"),
    "operator_calls": ("operator call", "operator calls"),
    "recompiles": ("recompile since the start", "recompiles since the start"),
}
KINDS = {  # what goes before a cause's name
    "sync": "Host sync:",
    "copy": "Copy between host and device:",
    "graph_break": "Graph break:",
    "recompile": "Recompile:",
    "operator": "Operator:",
    "function": "More time in",
}
SYNC_ON_A_CPU = "This ran on a CPU, where a host sync is a call that would wait for a GPU."
_SENTENCE_LIMIT = 3  # benchmarks whose counts one comment gives
_ROW_LIMIT = 5
_TABLE_BYTES = 8000
_PATH_SHOWN, _NAME_SHOWN = 70, 80
_FILE_NAME = re.compile(r"(?!\.\.?\Z)[^\x00-\x1f\x7f\\]+")


@dataclass(frozen=True)
class Diagnosed:
    """A diagnosis, with the report's row for its metric."""

    row: Row
    diagnosis: Diagnosis

    @property
    def is_slower(self) -> bool:
        return self.row.metric.slower

    @property
    def is_accepted(self) -> bool:
        return self.is_slower and self.row.job.ruling.accepted_by is not None

    @property
    def ran_on_a_cpu(self) -> bool:
        return self.row.job.device is not None and self.row.job.device.kind == "cpu"


def diagnosed(rows: Sequence[Row]) -> list[Diagnosed]:
    """Pair rows with their diagnoses, in the rows' order."""
    results = {row.job.id: row.job.result for row in rows if row.job.result}
    known = {(job_id, each.metric): each for job_id, result in results.items() for each in result.diagnoses}
    return [Diagnosed(row, found) for row in rows if (found := known.get((row.job.id, row.metric.name)))]


def stalls(cause: Cause) -> bool:
    """Whether a cause deserves attention even on a pass, since it can cost far more on other hardware or inputs."""
    return cause.kind not in ("operator", "function")


def is_in_repository(location: Location) -> bool:
    """Whether the path stays below the repository's root, so that it is safe to link and to annotate."""
    return all(_FILE_NAME.fullmatch(part) for part in location.path.split("/"))


def explanation(rows: Sequence[Row], branch: str, links: BuildLinks | None) -> str:
    """Render a report's part on diagnoses: a few sentences, and one table. It is empty if the sides do not differ."""
    found = diagnosed(rows)
    told = [(each, text) for each in found if (text := " ".join(_sentences(each, branch)))]
    lines = [text for _, text in told[:_SENTENCE_LIMIT]]
    if (more := len(told) - len(lines)) > 0:
        lines.append(f"The sides also differ in {counted(more, 'more metric')}.")
    if any(_mentions_syncs_on_a_cpu(each) for each, _ in told[:_SENTENCE_LIMIT]):
        lines.append(SYNC_ON_A_CPU)
    unaccepted = [each for each in found if each.diagnosis.causes and not each.is_accepted]
    slower = [each for each in unaccepted if each.is_slower]
    causes = _causes_table(slower or unaccepted, branch, links, _ROW_LIMIT)
    if causes and not slower and not any(stalls(cause) for each in unaccepted for cause in each.diagnosis.causes):
        causes = folded("Where the new work is", causes)
    page = links.job(slower[0].row.job) if links and slower else None
    return paragraphs(" ".join(lines), causes, page and f"[The build's page]({page}) has the whole profile.")


def in_full(found: Diagnosed, branch: str, links: BuildLinks) -> str:
    """Render one diagnosis with all its causes and counts, for the pages."""
    words = [*_sentences(found, branch), *[SYNC_ON_A_CPU] * _mentions_syncs_on_a_cpu(found)]
    causes = _causes_table([found], branch, links, CAUSES_LIMIT)
    return paragraphs(" ".join(words), causes, _counts_table(found.diagnosis, branch))


def _counts_table(diagnosis: Diagnosis, branch: str) -> str | None:
    if diagnosis.base is None or diagnosis.head is None:
        return None
    counts = _counts(diagnosis)
    rows = [(_COUNTS[name][1].capitalize(), f"{base:,}", f"{head:,}") for name, (base, head) in counts.items()]
    if (base := diagnosis.base.device_seconds) is not None and (head := diagnosis.head.device_seconds) is not None:
        rows.append(("Device busy, ms", milliseconds(base), milliseconds(head)))
    header = f"In one {diagnosis.per}", code(branch), "Head"
    return table(header, ("---", "--:", "--:"), rows) if rows else None


def _mentions_syncs_on_a_cpu(found: Diagnosed) -> bool:
    return found.ran_on_a_cpu and "host_syncs" in _changed_counts(found.diagnosis)


def _sentences(found: Diagnosed, branch: str) -> Iterator[str]:
    """Yield which counts changed, and where a slowdown is."""
    diagnosis, name = found.diagnosis, found.row.subject
    if changed := _changed_counts(diagnosis):
        per = {next(iter(changed)): f" a {diagnosis.per}", "recompiles": ""}
        changes = (_count_change(count, *sides, per.get(count, "")) for count, sides in changed.items())
        yield f"Compared with {code(branch)}, {name} has {series(changes)}."
    if found.is_slower and diagnosis.slower_on and not found.ran_on_a_cpu:
        where = f"{'The slowdown' if changed else f'The slowdown of {name}'} is on the {diagnosis.slower_on}"
        before, after = (side.device_seconds if side else None for side in (diagnosis.base, diagnosis.head))
        if before is None or after is None:
            yield f"{where}."
        else:
            busy = f"{milliseconds(after)} ms a {diagnosis.per}, against {milliseconds(before)} ms on {code(branch)}"
            yield f"{where}: the GPU was busy for {busy}."


def _counts(diagnosis: Diagnosis) -> dict[str, tuple[int, int]]:
    """Return the base's and the head's value of each count that both have."""
    both = ((name, getattr(diagnosis.base, name, None), getattr(diagnosis.head, name, None)) for name in _COUNTS)
    return {name: (base, head) for name, base, head in both if base is not None and head is not None}


def _changed_counts(diagnosis: Diagnosis) -> dict[str, tuple[int, int]]:
    return {name: (base, head) for name, (base, head) in _counts(diagnosis).items() if base != head}


def _count_change(count: str, base: int, head: int, per: str) -> str:
    noun = _COUNTS[count][abs(head - base) != 1]
    if base == 0:
        return f"{head:,} new {noun}{per}"
    return f"{abs(head - base):,} {'more' if head > base else 'fewer'} {noun}{per} ({base:,} → {head:,})"


def _causes_table(found: Sequence[Diagnosed], branch: str, links: BuildLinks | None, limit: int) -> str | None:
    """Render up to `limit` causes. With several benchmarks, each one's likeliest cause comes before any second one."""
    by_rank = zip_longest(*([(each, cause) for cause in each.diagnosis.causes] for each in found))
    shown = [pair for rank in by_rank for pair in rank if pair][:limit]
    if not shown:
        return None
    first = shown[0][0]
    is_one = all(each is first for each, _ in shown)
    columns = {
        "Benchmark": [] if is_one else [each.row.label for each, _ in shown],
        "Line": [_place(cause.location, links) for _, cause in shown],
        "Cause": [f"{KINDS[cause.kind]} {code(_cut(cause.name, _NAME_SHOWN))}" for _, cause in shown],
        "Calls": [calls(cause) for _, cause in shown],
        "Time, ms": [time(cause) for _, cause in shown],
    }
    filled = {title: [cell or "–" for cell in cells] for title, cells in columns.items() if any(cells)}
    rows = list(zip(*filled.values(), strict=True))
    fitting = sum(size <= _TABLE_BYTES for size in accumulate(len(" | ".join(row).encode()) for row in rows))
    alignment = ["--:" if title in ("Calls", "Time, ms") else "---" for title in filled]
    where = f" in {first.row.subject}" if is_one else ""
    likely = f"Likely causes{where}, the likeliest first" if len(shown) > 1 else f"The likely cause{where}"
    title = likely if first.is_slower else f"What grew{where}"
    per = series(sorted({each.diagnosis.per for each, _ in shown}, reverse=True), "or")
    return paragraphs(
        f"{title}. The figures are for one {per}, from {code(branch)} to this change:",
        table(list(filled), alignment, rows[: max(fitting, 1)]),
    )


def _place(location: Location | None, links: BuildLinks | None) -> str:
    if location is None:
        return ""
    path = location.path if len(location.path) <= _PATH_SHOWN else f"…{location.path[1 - _PATH_SHOWN :]}"
    url = links.line(location.path, location.line) if links and is_in_repository(location) else None
    function = f" in {code(_cut(location.function, _NAME_SHOWN))}" if location.function else ""
    return link(code(f"{path}:{location.line}"), url) + function + (" (changed)" if location.is_changed else "")


def calls(cause: Cause) -> str:
    """Format a cause's calls as `base → head`, or as "" if they were not counted."""
    if cause.head_calls is None:
        return ""
    return f"{figure(cause.base_calls or 0)} → {figure(cause.head_calls)}" + " in all" * (cause.kind == "recompile")


def time(cause: Cause) -> str:
    """Format a cause's milliseconds as `base → head`, or as "" if it was not timed."""
    if cause.head_seconds is None:
        return ""
    return f"{milliseconds(cause.base_seconds or 0)} → {milliseconds(cause.head_seconds)}"


def milliseconds(seconds: float) -> str:
    return figure(float(f"{min(seconds, 1e12) * 1000:.3g}"))


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
