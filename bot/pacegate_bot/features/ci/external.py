"""Makes external CI a requirement, starts workflows that wait for /ok-to-test, and reruns failed ones on /retest."""

from collections.abc import Iterable

from pacegate_bot.features.ci import external_text as say
from pacegate_bot.features.ci.external_status import ExternalState, external_states, is_required_check
from pacegate_bot.features.ci.ok_to_test import may_run
from pacegate_bot.messages import actions
from pacegate_bot.model.ci import Progress, WorkflowRun
from pacegate_bot.model.decision import Decision, Party, Requirement, from_author
from pacegate_bot.model.effects import Effect, RunToStart, StartWorkflows
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def names(context: RuleContext) -> list[str]:
    """Return the names of the checks that count, which /override accepts."""
    counted = (each for each in external_states(context) if context.config.checks.counts(each.names))
    return list(dict.fromkeys(name for each in counted for name in each.names))


def reruns(context: RuleContext, *, required_only: bool) -> tuple[Effect, ...]:
    """Return the effect that /retest has on workflows: rerun failed ones, and retry those GitHub refused to start."""
    found = _unmet(context) if required_only else external_states(context)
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
    not_passed = (each for each in external_states(context) if each.progress is not Progress.PASSED)
    return [each for each in not_passed if is_required_check(context, each.names)]


def requirement_for(name: str, progress: Progress) -> Requirement:
    what = say.requirement(name, progress)
    if progress is Progress.FAILED:
        return Requirement(what, True, party=Party.AUTHOR, action=actions.fix(name), can_be_disputed=True)
    is_in_progress = progress in (Progress.PENDING, Progress.MISSING)
    return Requirement(what, progress.is_failure, party=Party.MACHINES if is_in_progress else Party.MAINTAINERS)


def requirement_for_expired(name: str, state: str, *, is_failure: bool = False) -> Requirement:
    return from_author(say.requirement(name, state), say.push_to_rerun(name), is_failure=is_failure)


def expired_checks(context: RuleContext) -> list[str]:
    """Return the checks that block merging and that GitHub no longer has."""
    return list(dict.fromkeys(each.job_of or each.name for each in _unmet(context) if each.is_gone))


def _requirements(context: RuleContext) -> Iterable[Requirement]:
    if (permission := context.pull.ci.withheld) and not context.config.checks.ignores_all:
        yield Requirement(say.permission_needed(permission))
    unmet = _unmet(context)
    with_jobs = {each.job_of for each in unmet}
    # The status line is short, so failures come first, and a workflow is not listed beside its own jobs.
    for each in sorted(unmet, key=lambda each: not each.progress.is_failure):
        if each.failed_earlier:
            yield Requirement(say.requirement(each.name, say.FAILED_EARLIER), party=Party.MACHINES)
        elif each.is_gone:
            if each.job_of or each.name not in with_jobs:
                has_failed = each.progress is Progress.FAILED
                state = say.FAILED_AND_GONE if has_failed else say.GONE
                yield requirement_for_expired(each.name, state, is_failure=has_failed)
        elif each.job_of or each.name not in with_jobs or each.progress is not Progress.PENDING:
            yield requirement_for(each.name, each.progress)


def rule(context: RuleContext) -> Decision:
    is_ours_to_release = may_run(context) and "/ok-to-test" not in context.config.ignore_commands
    gated = [run for run in context.pull.ci.runs if run.progress is Progress.GATED] if is_ours_to_release else []
    releases = {_release_key(run): _start(context, [run], only_waiting=True) for run in gated}
    return Decision(requirements=tuple(dict.fromkeys(_requirements(context))), effects=releases)


FEATURE = Feature(rule=rule)
