"""Where other CI stands on the head: the newest word of each check, and the checks that are expected.

GitHub removes checks at the end of their retention, and writers can delete workflow runs. A check that is gone from
the head keeps its last result: a pass goes on counting, and anything else holds the pull request until a push or an
override. A job that is absent while its run is still there is only expected, since a rerun hides jobs until they start.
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
    """Of a check, or of a workflow as a whole."""

    name: str
    progress: Progress
    job_of: str | None = None
    run: WorkflowRun | None = None
    failed_earlier: bool = False  # on another head of this patch
    is_gone: bool = False  # from this head, and so `progress` is the last that was seen

    @property
    def names(self) -> tuple[str, ...]:
        """A job goes by its own name, by the one that GitHub's page shows, and by its workflow's."""
        return (self.name, f"{self.job_of} / {self.name}", self.job_of) if self.job_of else (self.name,)


def standings(context: RuleContext) -> list[ExternalState]:
    """Those that the config ignores too."""
    ci = context.pull.ci
    found = [*_checks(ci), *_vanished(context)]
    found += _workflows(ci, found)
    named = {name.lower() for each in found for name in each.names}
    missing = (name for name in context.config.checks.required if name.lower() not in named)
    return found + [ExternalState(name, Progress.MISSING) for name in missing]


def is_binding(context: RuleContext, names: Sequence[str]) -> bool:
    return context.config.checks.counts(names) and not any(map(context.override_of, names))


def awaits_approval(context: RuleContext) -> bool:
    """Whether a workflow that counts is held by GitHub until someone approves it."""
    gated = (run for run in context.pull.ci.runs if run.progress is Progress.GATED)
    return any(is_binding(context, [run.name]) for run in gated)


def _newest_runs(ci: ExternalCI) -> dict[str, WorkflowRun]:
    return {run.origin: run for run in ci.runs}


def newest_reports(ci: ExternalCI) -> list[CheckResult]:
    return list({(each.origin, each.name): each for each in ci.reports}.values())


def _made_way(report: CheckResult, newest: Mapping[str, WorkflowRun]) -> bool:
    """It was cancelled for a newer run, whose jobs may have other names."""
    run = report.run
    return run is not None and report.progress is Progress.CANCELLED and run.id != newest[run.origin].id


def _checks(ci: ExternalCI) -> Iterator[ExternalState]:
    newest, busy = _newest_runs(ci), {run.origin for run in ci.runs if run.progress is Progress.PENDING}
    for report in newest_reports(ci):
        run, progress = report.run, report.progress
        if _made_way(report, newest):
            continue
        if progress.is_failure and report.origin in busy:
            progress = Progress.PENDING  # it may be the result that a rerun is about to replace
        yield ExternalState(report.name, progress, run.name if run else None, run)


def _workflows(ci: ExternalCI, checks: Sequence[ExternalState]) -> list[ExternalState]:
    """An unfinished run may have jobs that are yet to show, and a run can fail without any job."""
    newest = _newest_runs(ci)
    explained = {each.run.id for each in checks if each.run and each.progress is not Progress.PASSED}

    def has_a_say(run: WorkflowRun) -> bool:
        is_the_last_word = run.id == newest[run.origin].id and run.id not in explained
        return run.progress in (Progress.PENDING, Progress.GATED) or is_the_last_word

    return [ExternalState(run.name, run.progress, run=run) for run in ci.runs if has_a_say(run)]


def _present(ci: ExternalCI, sha: str, failed: Collection[tuple[str, str]] = ()) -> dict[tuple[str, str], SeenCheck]:
    """Those that had `failed` count as failed until they pass, so that starting one again sheds nothing."""
    runs = _newest_runs(ci)
    seen = [
        SeenCheck(sha, run.origin, run.name, is_workflow=True, progress=run.progress, run_id=run.id)
        for run in runs.values()
    ]
    for report in newest_reports(ci):
        is_unredeemed = (report.origin, report.name) in failed and report.progress is not Progress.PASSED
        has_failed = report.progress is Progress.FAILED or is_unredeemed
        progress, run_id = None if _made_way(report, runs) else report.progress, report.run.id if report.run else 0
        check = SeenCheck(sha, report.origin, report.name, has_failed=has_failed, progress=progress, run_id=run_id)
        run = runs.get(report.origin)
        seen.append(replace(check, job_of=run.name, as_of=run.updated_at) if run else check)
    return {_identity(each): each for each in seen}


def _identity(check: SeenCheck) -> tuple[str, str]:
    """A workflow keeps it when it is renamed."""
    return check.origin, "" if check.is_workflow else check.name


def _outlasts(seen: SeenCheck, present: SeenCheck) -> bool:
    """Deleting a run that has not passed uncovers the one before it, whose result does not replace it."""
    return seen.sha == present.sha and seen.progress not in (Progress.PASSED, None) and seen.run_id > present.run_id


def _is_gone(check: SeenCheck, ci: ExternalCI, now: datetime) -> bool:
    """Of one that the head no longer shows: whether no rerun is about to bring it back."""
    runs = [run for run in ci.runs if run.origin == check.origin]
    if any(run.progress is Progress.PENDING for run in runs):
        return False
    return all(now - run.updated_at >= SHORTEST_RETENTION for run in runs if check.run_id in (0, run.id))


def _is_explained(check: SeenCheck, seen: Sequence[SeenCheck]) -> bool:
    """Whether it is a workflow whose failure one of its jobs accounts for. That job may be ignored or overridden."""
    if not (check.is_workflow and check.progress and check.progress.is_failure):
        return False
    jobs = (each for each in seen if each.job_of and each.run_id == check.run_id)
    return any(each.progress not in (Progress.PASSED, None) for each in jobs)


def _vanished(context: RuleContext) -> Iterator[ExternalState]:
    ci, sha, seen = context.pull.ci, context.pull.head_sha, context.ledger.seen_checks
    present, runs = _present(ci, sha), _newest_runs(ci)
    for check in seen:
        if (shown := present.get(_identity(check))) and not _outlasts(check, shown):
            continue
        if check.sha != sha or ci.withheld or not _is_gone(check, ci, context.snapshot.taken_at):
            failed_earlier = check.has_failed and check.sha != sha
            yield ExternalState(check.name, Progress.MISSING, check.job_of, runs.get(check.origin), failed_earlier)
        elif (progress := Progress.FAILED if check.has_failed else check.progress) and not _is_explained(check, seen):
            yield ExternalState(check.name, progress, check.job_of, is_gone=True)


def is_gone(context: RuleContext, name: str) -> bool:
    return any(each.is_gone and each.name.lower() == name.lower() for each in _vanished(context))


def remembered(before: Sequence[SeenCheck], pull: Pull, ledger: Ledger, now: datetime) -> tuple[SeenCheck, ...]:
    """What is there now, and what is still expected of `before`, which may have been seen on other commits."""
    runs, head = _newest_runs(pull.ci), ledger.head

    def is_still_expected(check: SeenCheck) -> bool:
        if check.origin == STATUS and check.name in pull.statuses:
            return False  # it is there now, or the bot has replaced it with its own
        if check.sha != head.sha:
            if check.has_failed and check.sha in ledger.shas_of_this_patch and check.origin not in runs:
                return True  # the push kept the lgtm, so it keeps the failure
            return check.job_of is None and now < head.first_seen + GRACE  # a workflow stands for its jobs
        run = runs.get(check.origin)
        if run and run.id < check.run_id:
            return True  # its own run is gone, and an earlier one cannot speak for it
        # A rerun can end without a job that it had before, such as a matrix that was skipped under its bare name.
        return not (run and check.as_of and run.updated_at > check.as_of and run.progress is not Progress.PENDING)

    expected = {_identity(each): each for each in before if is_still_expected(each)}
    failed = {_identity(each) for each in before if each.has_failed and each.sha in ledger.shas_of_this_patch}
    present = _present(pull.ci, head.sha, failed)
    outlasting = {key: each for key, each in expected.items() if key in present and _outlasts(each, present[key])}
    return tuple((expected | present | outlasting).values())


def progress_of(ci: ExternalCI, name: str) -> Progress:
    """Of all the checks and workflows that go by a name, on a commit that is no pull request's."""
    checks = list(_checks(ci))
    named = (each for each in checks + _workflows(ci, checks) if name.lower() in map(str.lower, each.names))
    found = sorted((each.progress for each in named), key=lambda each: (each is Progress.PASSED, not each.is_failure))
    return found[0] if found and not ci.withheld else Progress.MISSING
