"""The lines of a report besides the verdict: coverage, artifacts, restarts and withheld secrets."""

from collections.abc import Iterator

from pacegate_bot.messages.links import BuildLinks
from pacegate_bot.messages.markdown import bullets, code, folded, link, plain, series
from pacegate_bot.model.builds import Job, State
from pacegate_runner.figures import amount, counted, percent, signed
from pacegate_runner.protocol import Artifact, JobResult

_ARTIFACTS_SHOWN = 5


def coverage(job: Job, branch: str) -> Iterator[str]:
    if job.result is None or (found := job.result.coverage) is None:
        return
    base = job.on_base.result if job.on_base and job.on_base.state is State.PASSED else None
    change = ""
    if base and base.coverage:
        points = found.total.share - base.coverage.total.share
        change = f" ({f'{signed(points)} points against' if abs(points) >= 0.0005 else 'as on'} {code(branch)})"
    patch = "The change adds no line that is measured."
    if lines := found.patch:
        patch = f"Of the {counted(lines.measured, 'line')} that the change adds or edits, {percent(lines.share)} ran."
    yield f"**Coverage** in {code(job.name)} is {percent(found.total.share)}{change}. {patch}"
    if found.missed:
        yield folded("Changed lines that no test ran", bullets([code(place) for place in found.missed]))


def own_artifacts(result: JobResult) -> list[Artifact]:
    """Return the artifacts besides the traces, which the build's page offers with their diagnosis."""
    traces = {name for each in result.diagnoses for name in (each.base_trace, each.head_trace)}
    return [each for each in result.artifacts if each.name not in traces]


def artifacts(job: Job, links: BuildLinks | None) -> Iterator[str]:
    kept = own_artifacts(job.result) if job.result else ()
    if kept and job.artifacts_until and links:
        names = (f"{link(code(each.name), links.artifact(job, each.name))} ({amount(each.size)})" for each in kept)
        listed = series(names, limit=_ARTIFACTS_SHOWN)
        why_unlinked = "" if links.artifact(job, "") else ". There are no links, since this build has no public page."
        yield f"📎 From {code(job.name)}, kept until {job.artifacts_until:%Y-%m-%d}: {listed}{why_unlinked}"


def run_notes(job: Job) -> Iterator[str]:
    if job.setbacks and not job.could_not_run:
        reasons = series(dict.fromkeys(plain(each) for each in job.setbacks), limit=3)
        yield f"ℹ️ {code(job.name)} had to start again, through no fault of this change: {reasons}."
    if job.result and job.spec.secrets and not job.spec.trusted:
        yield f"ℹ️ {code(job.name)} ran without its secrets, which only trusted authors' commits get."
    if job.result and not job.spec.benchmark:
        yield from (f"ℹ️ {code(job.name)}: {plain(note, 500)}" for note in job.result.notes[:3])
