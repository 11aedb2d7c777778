"""The text for a failed job: its failing tests, whether each is flaky or broken on the base, and its log."""

import re
from collections.abc import Iterator

from pacegate_bot.messages.links import BuildLinks
from pacegate_bot.messages.markdown import bullets, code, fenced, folded, plain, series
from pacegate_bot.model.builds import Flake, Job, State
from pacegate_runner.figures import counted
from pacegate_runner.protocol import Failure

_TESTS_SHOWN = 10
_TAIL_LINES, _TAIL_LENGTH = 20, 2500
_VARYING = re.compile(r"0x[0-9a-f]+|\d+")


def explained(job: Job, branch: str, links: BuildLinks | None, *, in_detail: bool) -> Iterator[str]:
    name, result = plain(job.name), job.result
    if override := job.ruling.override:
        yield f"⚠️ **{name} did not pass, and {code(override.by)} overrode it:** {plain(override.reason, 500)}"
    elif job.state is State.SKIPPED:
        yield f"⏭️ {code(job.name)} did not run, because {code(job.waiting_for)} did not pass."
    elif result and job.could_not_run:
        yield f"⚠️ **{name} could not run:** {plain(result.problem, 500)}. This is not a failure of the change."
        if in_detail and _has_no_page(links):
            yield log_tail(job)
    elif result and result.error:
        mark, role = ("⚠️", ", which is optional,") if job.spec.optional else ("❌", "")
        yield f"{mark} **{name}{role} failed:** {plain(result.problem, 500)}"
        if in_detail and job.failures:
            yield _tests(job, branch, links)
        if in_detail and (not job.failures or _has_no_page(links)):
            yield log_tail(job)
    elif job.state is State.PASSED and (first := job.first_try):
        tests = series((code(each.test) for each in first.failures), limit=5)
        evidence = next((f" {_as_flaky(flake, links)}" for flake in first.flakes.values()), "")
        yield f"🔁 {code(job.name)} passed on the second try. The first failed only in {tests}.{evidence}"


def _has_no_page(links: BuildLinks | None) -> bool:
    """Whether the build has no web page, so that the report is all that anyone sees of the log."""
    return links is not None and links.links.build(links.build_id) is None


def log_tail(job: Job) -> str:
    lines = job.result.log_tail.rstrip().split("\n") if job.result else []
    tail = "\n".join(lines[-_TAIL_LINES:])[-_TAIL_LENGTH:]
    return folded("The end of the log", fenced(tail)) if tail else ""


def is_all_older(job: Job) -> bool:
    """Whether every test that fails here also fails on the base."""
    return 0 < job.failed_tests == sum(bool(_on_base(job, each)) for each in job.failures)


def _tests(job: Job, branch: str, links: BuildLinks | None) -> str:
    # New failures come first, since those are the author's to fix.
    failures = sorted(job.failures, key=lambda each: bool(_on_base(job, each) or each.test in job.flakes))
    lines = [" ".join(filter(None, _about(job, each, branch, links))) for each in failures[:_TESTS_SHOWN]]
    if (more := job.failed_tests - len(lines)) > 0:
        lines.append(f"and {more:,} more")
    is_pending = job.on_base is not None and job.on_base.state.is_active
    return bullets(lines) + (f"\n\nThe job also runs on {code(branch)}, to see what fails there." if is_pending else "")


def _about(job: Job, failure: Failure, branch: str, links: BuildLinks | None) -> Iterator[str]:
    first_line = failure.message.strip().partition("\n")[0]
    yield code(failure.test) + (f": {code(first_line)}" if first_line else "")
    if (there := _on_base(job, failure)) and job.on_base:
        where = _build(links, job.on_base.borrowed_from[0] if job.on_base.borrowed_from else None)
        is_alike = _VARYING.sub("", there.message.strip().partition("\n")[0]) == _VARYING.sub("", first_line)
        yield f"· **Already broken on {code(branch)}** ({where}){'' if is_alike else ', though with another message'}."
    if flake := job.flakes.get(failure.test):
        yield f"· {_as_flaky(flake, links)}"
        is_twice = job.first_try and any(each.test == failure.test for each in job.first_try.failures)
        yield "Here it failed twice in a row." if is_twice else ""


def _on_base(job: Job, failure: Failure) -> Failure | None:
    return next((each for each in (job.on_base.failures if job.on_base else ()) if each.test == failure.test), None)


def _as_flaky(flake: Flake, links: BuildLinks | None) -> str:
    failed, passed = _build(links, flake.failed_in), _build(links, flake.passed_in)
    where = f"and passed in {failed}" if failed == passed else f"in {failed} and passed in {passed}"
    return f"**Flaky:** on one commit it failed {where}; seen {counted(flake.count, 'time')} recently."


def _build(links: BuildLinks | None, build_id: int | None) -> str:
    return links.to_build(build_id) if links else f"build {build_id}"
