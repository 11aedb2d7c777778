"""Starts the jobs that run on each push (Prow's presubmits), and makes their results requirements.

On each reconcile the rule cancels builds that are superseded or no longer allowed, unblocks or skips jobs whose `needs`
have finished, runs failed tests on the base to see if they fail there too, and starts the jobs that are due.
"""

from collections.abc import Iterator, Sequence

from pacegate_bot.features.ci.ok_to_test import may_run
from pacegate_bot.features.ci.outdated_jobs import cancel_outdated, not_yet_started, to_run_again, with_makers
from pacegate_bot.features.ci.requested_jobs import awaiting_rerun
from pacegate_bot.features.ci.start_jobs import launch, run_on_base
from pacegate_bot.messages import actions
from pacegate_bot.messages.build import report as say
from pacegate_bot.messages.build.failures import is_all_older
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.decision import Decision, Party, Requirement
from pacegate_bot.model.effects import CancelBuild, Effect
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.rules.grants import CANCEL_JOBS_ID
from pacegate_bot.rules.job_graph import JobGraph


def never_run(context: RuleContext, names: Sequence[str]) -> list[str]:
    return [name for name in names if name not in context.current_jobs and not context.override_of(name)]


def cancelled_by_command(context: RuleContext) -> list[str]:
    """Return the jobs without a result whose newest run was ended by /cancel. They do not restart by themselves."""
    ids = {job_id for entry in context.ledger.history(CANCEL_JOBS_ID) for job_id in entry.job_ids}
    newest = {job.name: job for build in context.job_graph.builds for job in build.jobs}
    names = [name for name in context.jobs if name in newest and newest[name].id in ids]
    return never_run(context, names) + [name for name in to_run_again(context) if name in names]


def may_start(context: RuleContext, name: str) -> bool:
    """Whether the job may start automatically."""
    waits_for_ready = context.pull.is_draft and not context.jobs[name].drafts
    return (
        context.snapshot.is_open
        and may_run(context)
        and not waits_for_ready
        and name not in cancelled_by_command(context)
    )


def _due(context: RuleContext) -> list[str]:
    again = [
        name
        for name, job in context.current_jobs.items()
        if name in context.jobs and (job.ruling.is_unfinished or context.job_graph.should_rerun(job))
    ]
    due = [name for name in never_run(context, context.jobs_for("push")) + again if may_start(context, name)]
    restarted = not_yet_started(context) if may_run(context) else []
    return list(dict.fromkeys(due + with_makers(context, restarted)))


def _reason_to_cancel(context: RuleContext, build: Build) -> str | None:
    if not context.snapshot.is_open:
        return say.CLOSED
    if not context.ledger.is_current(build):
        return say.superseded(context.pull.head_sha, context.pull.base_ref)
    if not may_run(context):
        return say.NOT_ALLOWED
    return say.NOT_TRUSTED if build.jobs[0].spec.trusted and not context.is_trusted_work else None


def _advance_jobs(context: RuleContext) -> dict[str, Effect]:
    if effects := cancel_outdated(context):
        return effects
    effects = context.job_graph.moves()
    for build in (each for each in context.builds if each.is_advisory and context.ledger.is_current(each)):
        effects |= JobGraph({}, [build]).moves()
    for build in context.job_graph.builds:
        for job in (each for each in build.jobs if _should_run_on_base(context, each)):
            effects[f"base-for-{job.id}"] = run_on_base(context, build, job)
    return effects


def _should_run_on_base(context: RuleContext, job: Job) -> bool:
    configured = context.jobs.get(job.name)
    is_unexplained = job.state is State.FAILED and job.failures and job.on_base is None
    return bool(is_unexplained and configured and configured.check_base and context.current_jobs[job.name] is job)


def _requirements(context: RuleContext) -> Iterator[Requirement]:
    cancelled, expected = cancelled_by_command(context), context.jobs_for("push")
    earlier, outdated = awaiting_rerun(context), to_run_again(context)
    for name in filter(context.is_required, context.jobs):
        job = context.current_jobs.get(name)
        if name in cancelled and (name in expected or name in earlier or name in outdated):
            yield Requirement(f"{name} (cancelled)")
        elif job is None and name in expected:
            yield Requirement(name, party=Party.NOBODY)
        elif name in earlier:
            yield _rerun_requirement(earlier[name])
        elif job and job.state is State.PASSED and name in outdated:
            yield Requirement(f"{name} (outdated, runs last)", job=name, party=Party.NOBODY)
        elif job and job.could_not_run:
            yield Requirement(f"{name} (could not run)", job=name)
        elif job and job.state is not State.PASSED:
            yield _pass_requirement(job)


def _rerun_requirement(job: Job) -> Requirement:
    has_failed = job.state is State.FAILED
    what = f"/test {job.name} ({'failed before the last push' if has_failed else 'did not finish'})"
    action = actions.run_again(job.name)
    return Requirement(what, has_failed, party=Party.AUTHOR, action=action, can_be_disputed=has_failed)


def _pass_requirement(job: Job) -> Requirement:
    what, has_failed = f"{job.name} ({job.state})", job.state is State.FAILED
    if job.state.is_active:
        return Requirement(what, job=job.name, party=Party.MACHINES)
    # These wait on the maintainers, not the author. A threshold edit needs an approver.
    if job.is_base_failure or is_all_older(job) or job.ruling.threshold_edits:
        return Requirement(what, has_failed, job.name)
    if has_failed:
        return Requirement(what, True, job.name, Party.AUTHOR, actions.fix(job.name), can_be_disputed=True)
    return Requirement(what, job=job.name, party=Party.NOBODY)


def rule(context: RuleContext) -> Decision:
    effects: dict[str, Effect] = {
        f"cancel-{build.id}": CancelBuild(build.id, reason)
        for build in context.ledger.builds
        if build.is_busy and (reason := _reason_to_cancel(context, build))
    }
    if context.snapshot.is_open and may_run(context):
        effects |= _advance_jobs(context)
    if due := _due(context):
        effects["automatic-jobs"] = launch(context, due, by_command=False)
    return Decision(requirements=tuple(_requirements(context)), effects=effects)


FEATURE = Feature(rule=rule, rule_runs_when_closed=True)
