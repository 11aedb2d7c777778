"""The jobs that are held back until a pull request lacks nothing else: costly ones, and those with outdated results."""

from pacegate_bot.features.ci.outdated_jobs import to_run_again, with_makers
from pacegate_bot.features.ci.presubmit import called_off, may_start, never_run
from pacegate_bot.features.ci.start_jobs import launch
from pacegate_bot.model.verdicts import Decision, Party, Requirement
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def rule(situation: RuleContext, verdict: Decision) -> Decision:
    if situation.snapshot.pull is None:
        return Decision()
    costly = Decision() if situation.merging else _costly(situation, verdict)  # or they run in the merge queue
    return costly | _outdated(situation, verdict)


def _outdated(situation: RuleContext, verdict: Decision) -> Decision:
    """Running these at once would rebuild every open pull request after each edit of a job."""
    due = [name for name in to_run_again(situation) if may_start(situation, name)]
    lacks_more = any(need.job not in due and not (need.job and need.party is Party.NOBODY) for need in verdict.needs)
    if not due or lacks_more:
        return Decision()
    return Decision(effects={"outdated-jobs": launch(situation, with_makers(situation, due), by_command=False)})


def _costly(situation: RuleContext, verdict: Decision) -> Decision:
    if not (held := never_run(situation, situation.jobs_for("before_merge"))):
        return Decision()
    cancelled = called_off(situation)
    required = (name for name in held if not situation.jobs[name].optional)
    needs = tuple(
        Requirement(f"{name} (cancelled)")
        if name in cancelled
        else Requirement(f"{name} (runs last)", party=Party.NOBODY)
        for name in required
    )
    if verdict.needs or not (due := [name for name in held if may_start(situation, name)]):
        return Decision(needs=needs)
    return Decision(needs=needs, effects={"last-jobs": launch(situation, due, by_command=False)})


FEATURE = Feature(last_rule=rule)
