"""A pull request's side of Pacegate's merge queue: joining it, building its candidate, ejection and /requeue.

A pull request with no unmet requirement returns a `QueueEntry` for the controller. When it is alone at the front, it
starts the jobs whose results are not valid for the candidate, and sets `tested_on` once all have passed.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.ci.commands import may_command
from pacegate_bot.features.ci.ok_to_test import may_run
from pacegate_bot.features.ci.reusable_results import as_passed_job, is_as_defined, is_reusable
from pacegate_bot.features.ci.start_jobs import launch
from pacegate_bot.features.merge import queue_text as say
from pacegate_bot.features.merge.missing_runners import without_runner
from pacegate_bot.features.merge.requirements import methods_asked
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.decision import Decision, QueueDecision, Requirement
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.merge_queue import BatchGroup, Ejection, QueueEntry, SoloCandidate
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.grants import ACCEPT_CANCEL_ID, ACCEPT_ID
from pacegate_bot.rules.job_graph import cancellations
from pacegate_bot.settings.merge import MergeConfig

REQUEUE = Command(
    id="requeue",
    usage="/requeue",
    does="Puts an ejected pull request back in the merge queue.",
    who="The author, collaborators and members",
    forms=("/requeue",),
)


def requeue(context: RuleContext, invocation: Invocation) -> Outcome:
    if not may_command(context, invocation):
        return refuse("only the pull request's author, a collaborator or a member of the organisation can do that.")
    if not _ejection(context):
        return refuse("this pull request was not ejected. It joins the merge queue automatically once it is ready.")
    return Outcome()


def _requeues(context: RuleContext) -> int:
    return len(context.ledger.history(REQUEUE.id))


def _ejection(context: RuleContext) -> Ejection | None:
    ejection = context.queue.aside.get(context.snapshot.number)
    return ejection if ejection and ejection.applies_to(context.pull.head_sha, _requeues(context)) else None


def _required_jobs(context: RuleContext) -> list[str]:
    return [name for name in context.jobs_for("push", "before_merge") if context.is_required(name)]


def _is_alone_at_front(context: RuleContext) -> bool:
    batch = context.queue.trial
    return batch is not None and (*batch.numbers, *batch.heads) == (context.snapshot.number, context.pull.head_sha)


def _jobs_to_retry(context: RuleContext) -> list[str]:
    """Return the jobs to retry: a job that fails on the candidate runs once more, in case it is flaky.

    A benchmark's failing verdict is not retried, because the gate has already measured until it was sure.
    """
    runs = context.job_graph.current

    def is_a_first_failure(build: Build, job: Job) -> bool:
        alike = (each for each in context.job_graph.builds if each.tree == build.tree)
        failures = sum(run.name == job.name and run.state is State.FAILED for each in alike for run in each.jobs)
        is_sure = job.is_worse or any(metric.misses_threshold for metric in job.metrics)
        return build.tree is not None and failures == 1 and not is_sure

    failed = [name for name, (_, job) in runs.items() if job.state is State.FAILED and context.is_required(name)]
    if not failed or not all(is_a_first_failure(*runs[name]) for name in failed):
        return []
    skipped = [name for name, (_, job) in runs.items() if job.state is State.SKIPPED and context.is_required(name)]
    return failed + skipped


def _jobs_that_keep_position(context: RuleContext) -> list[str]:
    """Return the unfinished jobs that it may have while queued: the queue's own and, at the front, required ones."""
    is_alone, runs = _is_alone_at_front(context), context.job_graph.current.values()
    required = _required_jobs(context) if is_alone else []
    active = [job.name for build, job in runs if job.state.is_active and (build.tree or job.name in required)]
    return active + (_jobs_to_retry(context) if is_alone else [])


def _is_failing(context: RuleContext) -> bool:
    """Whether a required job failed on the candidate and has not passed since."""
    batch, current = context.queue.trial, context.current_jobs
    runs = (job for build in context.job_graph.builds if batch and build.tree == batch.tree for job in build.jobs)
    failed = (job.name for job in runs if job.state is State.FAILED and context.is_required(job.name))
    return any(name in current and current[name].state is not State.PASSED for name in failed)


def _lacks_runner(context: RuleContext, awaited: Collection[str | None]) -> list[str]:
    """Return the awaited jobs that no runner fits. A job redefined since it was queued is left out: it will restart."""
    jobs = [job for name, job in context.current_jobs.items() if name in awaited]
    on_base = (job for build in context.job_graph.builds for job in build.base_jobs)
    unserved = without_runner(jobs, [*context.current_jobs.values(), *on_base], context.runners)
    redefined = {name for name, job in context.current_jobs.items() if not is_as_defined(job.spec, context.jobs)}
    return [name for name in unserved if name not in redefined]


def _can_be_combined(context: RuleContext, config: MergeConfig) -> bool:
    """Whether it may be tested with unmerged pull requests. A config or OWNERS edit must merge before those behind."""
    is_strict = any(each.is_strict and each.checks for each in context.lookups.protection.rules)
    return may_run(context) and config.retest and not is_strict and not context.change.merged


def _batch_group(context: RuleContext, config: MergeConfig, jobs: Sequence[str]) -> BatchGroup:
    """Choose its batch group. It goes alone if a batch could change its result or would save nothing."""
    change = context.change
    of_this_patch = (job for build in context.ledger.builds if build.patch == change.patch for job in build.jobs)
    # In a batch, one pull request's speed-up can hide another's slowdown.
    is_safe = config.fast_forward and not any(context.jobs[name].benchmark for name in jobs)
    if (
        not (_can_be_combined(context, config) and (jobs or config.outside_checks))
        or not (config.batch or is_safe)
        or any(context.is_required(name) for name in _jobs_that_keep_position(context))
        or any(map(context.override_of, context.jobs))
        or any(job.needs_acceptance for job in of_this_patch)
    ):
        return BatchGroup.ALONE
    return BatchGroup.TRUSTED if context.is_trusted_work else BatchGroup.UNTRUSTED


def _accepted(context: RuleContext) -> list[str]:
    """Return the benchmarks whose results for this patch were accepted with /accept-perf."""
    last = context.grant_history(ACCEPT_ID, ACCEPT_CANCEL_ID)[-1:]
    builds = (each for each in context.ledger.builds if each.patch == context.change.patch)
    return [job.name for build in builds for job in build.jobs if last and job.id in last[0].job_ids]


def _entry(context: RuleContext, config: MergeConfig, requirements: Sequence[Requirement]) -> QueueEntry:
    jobs, runs = _required_jobs(context), context.job_graph.current
    group = _batch_group(context, config, jobs)
    ranks = (rank for rank, label in enumerate(reversed(config.priority_labels), 1) if context.has_label(label))
    return QueueEntry(
        number=context.snapshot.number,
        head_sha=context.pull.head_sha,
        since=context.snapshot.taken_at,
        priority=max(ranks, default=0),
        company=group,
        method=methods_asked(context, config)[0],
        jobs=tuple(jobs),
        proofs=tuple(
            as_passed_job(*runs[name]) for name in jobs if name in runs and runs[name][1].state is State.PASSED
        ),
        requeues=_requeues(context),
        patch=context.change.patch,
        is_trusted=context.is_trusted_work,
        can_speculate=not config.batch and group is BatchGroup.ALONE and _can_be_combined(context, config),
        overridden=tuple(filter(context.override_of, context.jobs)),
        accepted=tuple(_accepted(context)),
        is_failing=_is_failing(context) if _is_alone_at_front(context) else None,
        lacks_runner=tuple(_lacks_runner(context, {requirement.job for requirement in requirements})),
    )


def _build_candidate(
    context: RuleContext, config: MergeConfig, candidate: SoloCandidate, entry: QueueEntry, *, is_waiting: bool
) -> Decision:
    runs = context.job_graph.current

    def is_stale(build: Build, job: Job) -> bool:
        if build.tree and not is_as_defined(job.spec, context.jobs):
            return True
        is_retested = config.retest and job.name in entry.jobs
        return is_retested and not is_reusable(as_passed_job(build, job), context.jobs[job.name], candidate.drift)

    if outdated := [build for build, job in runs.values() if job.state.is_active and is_stale(build, job)]:
        return Decision(effects=cancellations(outdated, "The base branch has moved, so the merge queue starts again."))
    stale = [name for name in entry.jobs if name not in runs or is_stale(*runs[name])]
    if due := [name for name in dict.fromkeys(stale + _jobs_to_retry(context)) if name in context.jobs]:
        jobs = launch(context, due, by_command=True)
        return Decision(effects={"queue-jobs": replace(jobs, commits=replace(jobs.commits, tree=candidate.tree))})
    tested = replace(entry, tested_on=context.pull.base_sha)
    return Decision() if is_waiting else Decision(queue=QueueDecision(entry=tested))


def _report_ejection(context: RuleContext, ejection: Ejection) -> Decision:
    ours = [build for build in context.job_graph.builds if build.tree]
    comment = {f"aside-{context.ledger.head.serial}-{ejection.requeues}": Comment(say.ejected(ejection.reason))}
    requirement = Requirement(f"/requeue ({ejection.reason})"[:110], is_failure=True)
    return Decision(
        requirements=(requirement,), effects=comment | cancellations(ours, "It was ejected from the merge queue.")
    )


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None or not context.uses_own_queue or (config := context.merging) is None:
        return Decision()
    if ejection := _ejection(context):
        return _report_ejection(context, ejection)
    tolerated = _jobs_that_keep_position(context)
    if any(requirement.job not in tolerated for requirement in decision.requirements):
        return Decision()
    entry, branch = _entry(context, config, decision.requirements), context.pull.base_ref
    unserved = (name for name in context.queue.stranded.get(entry.number, ()) if not context.override_of(name))
    status = say.describe_position(context.queue, entry.number, branch, entry.head_sha)
    joined = Decision(requirements=tuple(map(say.runner_requirement, unserved)), queue=QueueDecision(entry, status))
    if context.solo_candidate is None or (entry.jobs and not may_run(context)):
        return joined
    return joined | _build_candidate(
        context, config, context.solo_candidate, entry, is_waiting=bool(decision.requirements)
    )


FEATURE = Feature(commands={REQUEUE: requeue}, last_rule=rule)
