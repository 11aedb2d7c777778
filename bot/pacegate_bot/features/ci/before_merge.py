"""The jobs that are held back until a pull request lacks nothing else: costly ones, and those with outdated results."""

from pacegate_bot.features.ci.outdated_jobs import to_run_again, with_makers
from pacegate_bot.features.ci.presubmit import called_off, may_start, never_run
from pacegate_bot.features.ci.start_jobs import launch
from pacegate_bot.model.decision import Decision, Party, Requirement
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None:
        return Decision()
    costly = Decision() if context.merging else _costly(context, decision)  # or they run in the merge queue
    return costly | _outdated(context, decision)


def _outdated(context: RuleContext, decision: Decision) -> Decision:
    """Running these at once would rebuild every open pull request after each edit of a job."""
    due = [name for name in to_run_again(context) if may_start(context, name)]
    lacks_more = any(each.job not in due and not (each.job and each.party is Party.NOBODY) for each in decision.needs)
    if not due or lacks_more:
        return Decision()
    return Decision(effects={"outdated-jobs": launch(context, with_makers(context, due), by_command=False)})


def _costly(context: RuleContext, decision: Decision) -> Decision:
    if not (held := never_run(context, context.jobs_for("before_merge"))):
        return Decision()
    cancelled = called_off(context)
    required = (name for name in held if not context.jobs[name].optional)
    needs = tuple(
        Requirement(f"{name} (cancelled)")
        if name in cancelled
        else Requirement(f"{name} (runs last)", party=Party.NOBODY)
        for name in required
    )
    if decision.needs or not (due := [name for name in held if may_start(context, name)]):
        return Decision(needs=needs)
    return Decision(needs=needs, effects={"last-jobs": launch(context, due, by_command=False)})


FEATURE = Feature(last_rule=rule)
