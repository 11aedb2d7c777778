"""Works out the state of external CI on the head: each check's latest result, and the checks that are still expected.

GitHub removes checks when their retention ends, and writers can delete workflow runs, so the ledger stores each check
that was seen. A check that is gone from the head keeps its last result: a pass still counts, and anything else blocks
merging until a push or an override. A job that is absent while its run still exists is only expected, because a rerun
hides jobs until they start.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pacegate_bot.model.ci import SHORTEST_RETENTION, STATUS, CheckResult, ExternalCI, Progress, SeenCheck, WorkflowRun
from pacegate_bot.model.facts import Pull
from pacegate_bot.model.ledger import Ledger
from pacegate_bot.rules.context import RuleContext

# How long a new head waits for the checks that the last one had. A path filter may mean that they never come.
GRACE = timedelta(minutes=2)


@dataclass(frozen=True)
class ExternalState:
    """The state of one check, or of a whole workflow."""

    name: str
    progress: Progress
    job_of: str | None = None
    run: WorkflowRun | None = None
    failed_earlier: bool = False  # on another head of this patch
    is_gone: bool = False  # GitHub has removed it from this head, so `progress` is the last that was seen

    @property
    def names(self) -> tuple[str, ...]:
        """The names that refer to it. A job has its own, the one on GitHub's page, and its workflow's."""
        return (self.name, f"{self.job_of} / {self.name}", self.job_of) if self.job_of else (self.name,)


def external_states(context: RuleContext) -> list[ExternalState]:
    """Return the state of every check and workflow on the head, including those that the config ignores."""
    ci = context.pull.ci
    found = [*_checks(ci), *_absent_checks(context)]
    found += _workflows(ci, found)
    named = {name.lower() for each in found for name in each.names}
    missing = (name for name in context.config.checks.required if name.lower() not in named)
    return found + [ExternalState(name, Progress.MISSING) for name in missing]


def is_required_check(context: RuleContext, names: Sequence[str]) -> bool:
    return context.config.checks.counts(names) and not any(map(context.override_of, names))


def awaits_approval(context: RuleContext) -> bool:
    """Whether a required workflow is waiting for someone to approve it on GitHub."""
    gated = (run for run in context.pull.ci.runs if run.progress is Progress.GATED)
    return any(is_required_check(context, [run.name]) for run in gated)


def _newest_runs(ci: ExternalCI) -> dict[str, WorkflowRun]:
    return {run.origin: run for run in ci.runs}


def newest_reports(ci: ExternalCI) -> list[CheckResult]:
    return list({(each.origin, each.name): each for each in ci.reports}.values())


def _is_superseded(report: CheckResult, newest: Mapping[str, WorkflowRun]) -> bool:
    """Whether the check was cancelled in favour of a newer run, whose jobs may have other names."""
    run = report.run
    return run is not None and report.progress is Progress.CANCELLED and run.id != newest[run.origin].id


def _checks(ci: ExternalCI) -> Iterator[ExternalState]:
    newest, busy = _newest_runs(ci), {run.origin for run in ci.runs if run.progress is Progress.PENDING}
    for report in newest_reports(ci):
        run, progress = report.run, report.progress
        if _is_superseded(report, newest):
            continue
        if progress.is_failure and report.origin in busy:
            progress = Progress.PENDING  # a rerun may be about to replace this result
        yield ExternalState(report.name, progress, run.name if run else None, run)


def _workflows(ci: ExternalCI, checks: Sequence[ExternalState]) -> list[ExternalState]:
    """Return the runs that count apart from their jobs: one that is unfinished, or ended with no failed job."""
    newest = _newest_runs(ci)
    explained = {each.run.id for each in checks if each.run and each.progress is not Progress.PASSED}

    def counts(run: WorkflowRun) -> bool:
        is_newest = run.id == newest[run.origin].id and run.id not in explained
        return run.progress in (Progress.PENDING, Progress.GATED) or is_newest

    return [ExternalState(run.name, run.progress, run=run) for run in ci.runs if counts(run)]


def _present(ci: ExternalCI, sha: str, failed: Collection[tuple[str, str]] = ()) -> dict[tuple[str, str], SeenCheck]:
    """Return the checks on a commit. One in `failed` stays failed until it passes, so a restart hides no failure."""
    runs = _newest_runs(ci)
    seen = [
        SeenCheck(sha, run.origin, run.name, is_workflow=True, progress=run.progress, run_id=run.id)
        for run in runs.values()
    ]
    for report in newest_reports(ci):
        is_still_failing = (report.origin, report.name) in failed and report.progress is not Progress.PASSED
        has_failed = report.progress is Progress.FAILED or is_still_failing
        progress, run_id = None if _is_superseded(report, runs) else report.progress, report.run.id if report.run else 0
        check = SeenCheck(sha, report.origin, report.name, has_failed=has_failed, progress=progress, run_id=run_id)
        run = runs.get(report.origin)
        seen.append(replace(check, job_of=run.name, as_of=run.updated_at) if run else check)
    return {_identity(each): each for each in seen}


def _identity(check: SeenCheck) -> tuple[str, str]:
    """Return the key of a check. A workflow's key survives a rename."""
    return check.origin, "" if check.is_workflow else check.name


def _takes_precedence(seen: SeenCheck, present: SeenCheck) -> bool:
    """Whether a stored non-pass beats the older run that GitHub shows again once the newer run is deleted."""
    return seen.sha == present.sha and seen.progress not in (Progress.PASSED, None) and seen.run_id > present.run_id


def _is_gone(check: SeenCheck, ci: ExternalCI, now: datetime) -> bool:
    """Whether a check that the head no longer shows is gone for good, and not just hidden by a rerun."""
    runs = [run for run in ci.runs if run.origin == check.origin]
    if any(run.progress is Progress.PENDING for run in runs):
        return False
    return all(now - run.updated_at >= SHORTEST_RETENTION for run in runs if check.run_id in (0, run.id))


def _is_explained(check: SeenCheck, seen: Sequence[SeenCheck]) -> bool:
    """Whether this is a workflow that failed because one of its jobs did. That job may be ignored or overridden."""
    if not (check.is_workflow and check.progress and check.progress.is_failure):
        return False
    jobs = (each for each in seen if each.job_of and each.run_id == check.run_id)
    return any(each.progress not in (Progress.PASSED, None) for each in jobs)


def _absent_checks(context: RuleContext) -> Iterator[ExternalState]:
    ci, sha, seen = context.pull.ci, context.pull.head_sha, context.ledger.seen_checks
    present, runs = _present(ci, sha), _newest_runs(ci)
    for check in seen:
        if (shown := present.get(_identity(check))) and not _takes_precedence(check, shown):
            continue
        if check.sha != sha or ci.withheld or not _is_gone(check, ci, context.snapshot.taken_at):
            failed_earlier = check.has_failed and check.sha != sha
            yield ExternalState(check.name, Progress.MISSING, check.job_of, runs.get(check.origin), failed_earlier)
        elif (progress := Progress.FAILED if check.has_failed else check.progress) and not _is_explained(check, seen):
            yield ExternalState(check.name, progress, check.job_of, is_gone=True)


def is_gone(context: RuleContext, name: str) -> bool:
    return any(each.is_gone and each.name.lower() == name.lower() for each in _absent_checks(context))


def checks_to_store(before: Sequence[SeenCheck], pull: Pull, ledger: Ledger, now: datetime) -> tuple[SeenCheck, ...]:
    """Return the checks to store: those on the head now, and those of `before` that are still expected."""
    runs, head = _newest_runs(pull.ci), ledger.head

    def is_still_expected(check: SeenCheck) -> bool:
        if check.origin == STATUS and check.name in pull.statuses:
            return False  # it is there now, or the bot has replaced it with its own
        if check.sha != head.sha:
            if check.has_failed and check.sha in ledger.shas_of_this_patch and check.origin not in runs:
                return True  # the push kept the lgtm, so it keeps the failure
            return check.job_of is None and now < head.first_seen + GRACE  # expect workflows, not their jobs
        run = runs.get(check.origin)
        if run and run.id < check.run_id:
            return True  # its run was deleted, and an earlier run does not replace it
        # A rerun can end without a job that it had before, such as a matrix that was skipped under its bare name.
        return not (run and check.as_of and run.updated_at > check.as_of and run.progress is not Progress.PENDING)

    expected = {_identity(each): each for each in before if is_still_expected(each)}
    failed = {_identity(each) for each in before if each.has_failed and each.sha in ledger.shas_of_this_patch}
    present = _present(pull.ci, head.sha, failed)
    kept = {key: each for key, each in expected.items() if key in present and _takes_precedence(each, present[key])}
    return tuple((expected | present | kept).values())


def progress_of(ci: ExternalCI, name: str) -> Progress:
    """Return the worst state among the checks and workflows of this name, for a commit such as a queue candidate."""
    checks = list(_checks(ci))
    named = (each for each in checks + _workflows(ci, checks) if name.lower() in map(str.lower, each.names))
    found = sorted((each.progress for each in named), key=lambda each: (each is Progress.PASSED, not each.is_failure))
    return found[0] if found and not ci.withheld else Progress.MISSING
