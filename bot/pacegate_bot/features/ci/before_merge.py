"""Starts the jobs that run last, once all other requirements are met: `before_merge` jobs and outdated ones."""

from pacegate_bot.features.ci.outdated_jobs import to_run_again, with_makers
from pacegate_bot.features.ci.presubmit import cancelled_by_command, may_start, never_run
from pacegate_bot.features.ci.start_jobs import launch
from pacegate_bot.model.decision import Decision, Party, Requirement
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None:
        return Decision()
    last = Decision() if context.merging else _before_merge_jobs(context, decision)  # else the queue runs them
    return last | _outdated_jobs(context, decision)


def _outdated_jobs(context: RuleContext, decision: Decision) -> Decision:
    """Rerun outdated jobs last. Rerunning at once would rebuild every open pull request after each edit of a job."""
    due = [name for name in to_run_again(context) if may_start(context, name)]
    others = (
        each for each in decision.requirements if each.job not in due and not (each.job and each.party is Party.NOBODY)
    )
    if not due or any(others):
        return Decision()
    return Decision(effects={"outdated-jobs": launch(context, with_makers(context, due), by_command=False)})


def _before_merge_jobs(context: RuleContext, decision: Decision) -> Decision:
    if not (deferred := never_run(context, context.jobs_for("before_merge"))):
        return Decision()
    cancelled = cancelled_by_command(context)
    required = (name for name in deferred if not context.jobs[name].optional)
    requirements = tuple(
        Requirement(f"{name} (cancelled)")
        if name in cancelled
        else Requirement(f"{name} (runs last)", party=Party.NOBODY)
        for name in required
    )
    if decision.requirements or not (due := [name for name in deferred if may_start(context, name)]):
        return Decision(requirements=requirements)
    return Decision(requirements=requirements, effects={"last-jobs": launch(context, due, by_command=False)})


FEATURE = Feature(last_rule=rule)
