"""A pull request's side of the merge queue: joining it, being built when its turn comes alone, and being set aside."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.ci.commands import may_command
from pacegate_bot.features.ci.ok_to_test import may_run
from pacegate_bot.features.ci.reusable_results import holds, is_as_defined, proof_of
from pacegate_bot.features.ci.start_jobs import launch
from pacegate_bot.features.merge import queue_text as say
from pacegate_bot.features.merge.missing_runners import without_runner
from pacegate_bot.features.merge.requirements import methods_asked
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.decision import Decision, QueueDecision, Requirement
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.merge_queue import BatchGroup, Ejection, QueueEntry, QueuePosition
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.grants import ACCEPT_CANCEL_ID, ACCEPT_ID
from pacegate_bot.rules.job_graph import cancellations
from pacegate_bot.settings.merge import MergeConfig

REQUEUE = Command(
    id="requeue",
    usage="/requeue",
    does="Puts a pull request that was set aside back in the merge queue.",
    who="The author, collaborators and members",
    forms=("/requeue",),
)


def requeue(context: RuleContext, invocation: Invocation) -> Outcome:
    if not may_command(context, invocation):
        return refuse(say.MAY_NOT_REQUEUE)
    return Outcome() if _aside(context) else refuse(say.NOT_ASIDE)


def _requeues(context: RuleContext) -> int:
    return len(context.ledger.history(REQUEUE.id))


def _aside(context: RuleContext) -> Ejection | None:
    aside = context.queue.aside.get(context.snapshot.number)
    return aside if aside and aside.holds(context.pull.head_sha, _requeues(context)) else None


def _required_jobs(context: RuleContext) -> list[str]:
    return [name for name in context.jobs_for("push", "before_merge") if context.is_required(name)]


def _is_tried_alone(context: RuleContext) -> bool:
    batch = context.queue.trial
    return batch is not None and (*batch.numbers, *batch.heads) == (context.snapshot.number, context.pull.head_sha)


def _unconfirmed(context: RuleContext) -> list[str]:
    """A failure in the queue's own build is believed the second time, since the job may be flaky.

    A benchmark's verdict is believed at once: the gate has already measured until it was sure.
    """
    runs = context.job_graph.current

    def is_a_first_failure(build: Build, job: Job) -> bool:
        alike = (each for each in context.job_graph.builds if each.tree == build.tree)
        failures = sum(run.name == job.name and run.state is State.FAILED for each in alike for run in each.jobs)
        is_sure = any(metric.slower or metric.misses_threshold for metric in job.metrics)
        return build.tree is not None and failures == 1 and not is_sure

    failed = [name for name, (_, job) in runs.items() if job.state is State.FAILED and context.is_required(name)]
    if not failed or not all(is_a_first_failure(*runs[name]) for name in failed):
        return []
    skipped = [name for name, (_, job) in runs.items() if job.state is State.SKIPPED and context.is_required(name)]
    return failed + skipped


def _own_business(context: RuleContext) -> list[str]:
    """The jobs for which it does not lose its place: those that the queue started, and in its turn, required ones."""
    is_alone, runs = _is_tried_alone(context), context.job_graph.current.values()
    required = _required_jobs(context) if is_alone else []
    active = [job.name for build, job in runs if job.state.is_active and (build.tree or job.name in required)]
    return active + (_unconfirmed(context) if is_alone else [])


def _is_failing(context: RuleContext) -> bool:
    """In its turn, a job has failed on the tree that would land, and has not passed since."""
    batch, current = context.queue.trial, context.current_jobs
    runs = (job for build in context.job_graph.builds if batch and build.tree == batch.tree for job in build.jobs)
    failed = (job.name for job in runs if job.state is State.FAILED and context.is_required(job.name))
    return any(name in current and current[name].state is not State.PASSED for name in failed)


def _lacks_runner(context: RuleContext, awaited: Collection[str | None]) -> list[str]:
    """A job that has been redefined since it was queued does not count, for its next turn runs it anew."""
    jobs = [job for name, job in context.current_jobs.items() if name in awaited]
    on_base = (job for build in context.job_graph.builds for job in build.base_jobs)
    lacking = without_runner(jobs, [*context.current_jobs.values(), *on_base], context.runners)
    redefined = {name for name, job in context.current_jobs.items() if not is_as_defined(job.spec, context.jobs)}
    return [name for name in lacking if name not in redefined]


def _can_be_combined(context: RuleContext, config: MergeConfig) -> bool:
    """With others that have not landed. Those behind a change of policy must be judged by the new one."""
    is_strict = any(each.is_strict and each.checks for each in context.lookups.protection.rules)
    return may_run(context) and config.retest and not is_strict and not context.change.merged


def _company(context: RuleContext, config: MergeConfig, jobs: Sequence[str]) -> BatchGroup:
    """It goes alone if a batch would judge it otherwise than it is judged alone, or would gain nothing."""
    change = context.change
    of_this_patch = (job for build in context.ledger.builds if build.patch == change.patch for job in build.jobs)
    # In a batch, one's speed-up can hide another's slowdown.
    is_safe = config.fast_forward and not any(context.jobs[name].benchmark for name in jobs)
    if (
        not (_can_be_combined(context, config) and (jobs or config.outside_checks))
        or not (config.batch or is_safe)
        or any(context.is_required(name) for name in _own_business(context))
        or any(map(context.override_of, context.jobs))
        or any(job.needs_acceptance for job in of_this_patch)
    ):
        return BatchGroup.NOBODY
    return BatchGroup.INSIDERS if context.is_insiders_work else BatchGroup.STRANGERS


def _accepted(context: RuleContext) -> list[str]:
    """The benchmarks whose results for this patch someone has accepted."""
    last = context.standing(ACCEPT_ID, ACCEPT_CANCEL_ID)[-1:]
    builds = (each for each in context.ledger.builds if each.patch == context.change.patch)
    return [job.name for build in builds for job in build.jobs if last and job.id in last[0].job_ids]


def _applicant(context: RuleContext, config: MergeConfig, needs: Sequence[Requirement]) -> QueueEntry:
    jobs, runs = _required_jobs(context), context.job_graph.current
    company = _company(context, config, jobs)
    ranks = (rank for rank, label in enumerate(reversed(config.priority_labels), 1) if context.has_label(label))
    return QueueEntry(
        number=context.snapshot.number,
        head_sha=context.pull.head_sha,
        since=context.snapshot.taken_at,
        priority=max(ranks, default=0),
        company=company,
        method=methods_asked(context, config)[0],
        jobs=tuple(jobs),
        proofs=tuple(proof_of(*runs[name]) for name in jobs if name in runs and runs[name][1].state is State.PASSED),
        requeues=_requeues(context),
        patch=context.change.patch,
        is_trusted=context.is_insiders_work,
        can_speculate=not config.batch and company is BatchGroup.NOBODY and _can_be_combined(context, config),
        overridden=tuple(filter(context.override_of, context.jobs)),
        accepted=tuple(_accepted(context)),
        is_failing=_is_failing(context) if _is_tried_alone(context) else None,
        lacks_runner=tuple(_lacks_runner(context, {requirement.job for requirement in needs})),
    )


def _take_turn(
    context: RuleContext, config: MergeConfig, turn: QueuePosition, entry: QueueEntry, *, is_waiting: bool
) -> Decision:
    runs = context.job_graph.current

    def is_stale(build: Build, job: Job) -> bool:
        if build.tree and not is_as_defined(job.spec, context.jobs):
            return True
        is_retested = config.retest and job.name in entry.jobs
        return is_retested and not holds(proof_of(build, job), context.jobs[job.name], turn.drift)

    if futile := [build for build, job in runs.values() if job.state.is_active and is_stale(build, job)]:
        return Decision(effects=cancellations(futile, say.BASE_MOVED))
    stale = [name for name in entry.jobs if name not in runs or is_stale(*runs[name])]
    if due := [name for name in dict.fromkeys(stale + _unconfirmed(context)) if name in context.jobs]:
        jobs = launch(context, due, by_command=True)
        return Decision(effects={"queue-jobs": replace(jobs, commits=replace(jobs.commits, tree=turn.tree))})
    return (
        Decision()
        if is_waiting
        else Decision(queue=QueueDecision(entry=replace(entry, tested_on=context.pull.base_sha)))
    )


def _set_aside(context: RuleContext, aside: Ejection) -> Decision:
    ours = [build for build in context.job_graph.builds if build.tree]
    word = {f"aside-{context.ledger.head.serial}-{aside.requeues}": Comment(say.set_aside(aside.reason))}
    requirement = Requirement(f"/requeue ({aside.reason})"[:110], is_failure=True)
    return Decision(needs=(requirement,), effects=word | cancellations(ours, say.SET_ASIDE))


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None or not context.is_ours_to_merge or (config := context.merging) is None:
        return Decision()
    if aside := _aside(context):
        return _set_aside(context, aside)
    excused = _own_business(context)
    if any(requirement.job not in excused for requirement in decision.needs):
        return Decision()
    entry, branch = _applicant(context, config, decision.needs), context.pull.base_ref
    stranded = (name for name in context.queue.stranded.get(entry.number, ()) if not context.override_of(name))
    joined = Decision(
        needs=tuple(Requirement(say.a_runner_for(name), deed=say.connect_a_runner(name)) for name in stranded),
        queue=QueueDecision(entry=entry, status=say.standing(context.queue, entry.number, branch, entry.head_sha)),
    )
    if context.turn is None or (entry.jobs and not may_run(context)):
        return joined
    return joined | _take_turn(context, config, context.turn, entry, is_waiting=bool(decision.needs))


FEATURE = Feature(commands={REQUEUE: requeue}, last_rule=rule)
