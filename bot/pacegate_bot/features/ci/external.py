"""Other CI counts towards the status. Waiting workflows start once the commit may run, and failed ones on /retest."""

from collections.abc import Iterable

from pacegate_bot.features.ci import external_text as say
from pacegate_bot.features.ci.external_status import ExternalState, is_binding, standings
from pacegate_bot.features.ci.ok_to_test import may_run
from pacegate_bot.messages import actions
from pacegate_bot.model.ci import Progress, WorkflowRun
from pacegate_bot.model.decision import Decision, Party, Requirement, from_author
from pacegate_bot.model.effects import Effect, RunToStart, StartWorkflows
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def names(context: RuleContext) -> list[str]:
    """Of all that counts, for /override."""
    counted = (each for each in standings(context) if context.config.checks.counts(each.names))
    return list(dict.fromkeys(name for each in counted for name in each.names))


def reruns(context: RuleContext, *, required_only: bool) -> tuple[Effect, ...]:
    """What /retest does to workflows. It also tries again those that GitHub refused to release."""
    found = _unmet(context) if required_only else standings(context)
    failed = [each.run for each in found if each.run and each.progress.is_failure]
    gated = [each.run for each in found if each.run and each.progress is Progress.GATED]
    refused = [run for run in gated if _release_key(run) in context.ledger.effect_keys]
    runs = list(dict.fromkeys(failed + refused))
    return (_start(context, runs, only_waiting=False),) if runs else ()


def _release_key(run: WorkflowRun) -> str:
    return f"release-workflow-{run.id}"


def _start(context: RuleContext, runs: Iterable[WorkflowRun], *, only_waiting: bool) -> StartWorkflows:
    pull = context.pull
    with_failed_jobs = {each.run.id for each in pull.ci.reports if each.run and each.progress.is_failure}
    targets = tuple(RunToStart(run.id, run.name, run.id in with_failed_jobs) for run in runs)
    return StartWorkflows(
        targets, pull.head_sha, pull.fork_owner, context.snapshot.taken_at, only_waiting, lapses=only_waiting
    )


def _unmet(context: RuleContext) -> list[ExternalState]:
    not_passed = (each for each in standings(context) if each.progress is not Progress.PASSED)
    return [each for each in not_passed if is_binding(context, each.names)]


def need_of(name: str, progress: Progress) -> Requirement:
    what = say.need(name, progress)
    if progress is Progress.FAILED:
        return Requirement(what, True, party=Party.AUTHOR, deed=actions.fix(name), can_be_disputed=True)
    is_under_way = progress in (Progress.PENDING, Progress.MISSING)
    return Requirement(what, progress.is_failure, party=Party.MACHINES if is_under_way else Party.MAINTAINERS)


def need_of_gone(name: str, state: str, *, is_failure: bool = False) -> Requirement:
    return from_author(say.need(name, state), say.run_anew(name), is_failure=is_failure)


def gone(context: RuleContext) -> list[str]:
    """The checks that hold it up, and that GitHub no longer has."""
    return list(dict.fromkeys(each.job_of or each.name for each in _unmet(context) if each.is_gone))


def _needs(context: RuleContext) -> Iterable[Requirement]:
    if (permission := context.pull.ci.withheld) and not context.config.checks.ignores_all:
        yield Requirement(say.permission_needed(permission))
    unmet = _unmet(context)
    with_jobs = {each.job_of for each in unmet}
    # The line is short, so failures go first, and a workflow is not named beside its own jobs.
    for each in sorted(unmet, key=lambda each: not each.progress.is_failure):
        if each.failed_earlier:
            yield Requirement(say.need(each.name, say.FAILED_EARLIER), party=Party.MACHINES)
        elif each.is_gone:
            if each.job_of or each.name not in with_jobs:
                has_failed = each.progress is Progress.FAILED
                yield need_of_gone(each.name, say.FAILED_AND_GONE if has_failed else say.GONE, is_failure=has_failed)
        elif each.job_of or each.name not in with_jobs or each.progress is not Progress.PENDING:
            yield need_of(each.name, each.progress)


def rule(context: RuleContext) -> Decision:
    is_ours_to_release = may_run(context) and "/ok-to-test" not in context.config.ignore_commands
    gated = [run for run in context.pull.ci.runs if run.progress is Progress.GATED] if is_ours_to_release else []
    releases = {_release_key(run): _start(context, [run], only_waiting=True) for run in gated}
    return Decision(needs=tuple(dict.fromkeys(_needs(context))), effects=releases)


FEATURE = Feature(rule=rule)
