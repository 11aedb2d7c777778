"""Reports builds on the pull request: comments, a check for each job, and a notice when no runner fits a job."""

from collections.abc import Iterator
from dataclasses import replace

from pacegate_bot.messages.build import check_run
from pacegate_bot.messages.build import report as say
from pacegate_bot.messages.build.annotations import annotations
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.decision import Check, Decision, Notice
from pacegate_bot.model.effects import Comment, Effect, Fold
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_runner.devices import fits

_FINAL_STATES = State.PASSED, State.FAILED, State.CANCELLED


def rule(context: RuleContext) -> Decision:
    builds = context.builds
    comments = _one_comment(context) if context.config.builds.comments == "one" else _comment_for_each(context)
    notices = {f"build-{build.id}-runner": _runner_notice(context, build) for build in builds}
    checks = tuple(_check(context, build, job) for build in builds for job in build.jobs)
    return comments | Decision(notices=notices, checks=checks)


def _check(context: RuleContext, build: Build, job: Job) -> Check:
    check = check_run.job_check(str(job.first_id), build, job, context.links)
    return replace(check, annotations=annotations(job, build.base_ref))


def _still_counts(context: RuleContext, build: Build) -> bool:
    return any(context.current_jobs.get(job.name) is job for job in build.jobs)


def _one_comment(context: RuleContext) -> Decision:
    if not context.builds:
        return Decision()
    *earlier, newest = context.builds
    others = [
        replace(build, jobs=tuple(job for job in build.jobs if context.current_jobs.get(job.name) is job))
        for build in reversed(earlier)
        if _still_counts(context, build)
    ]
    return Decision(notices={"builds": Notice(say.all_in_one([newest, *others], context.links))})


def _comment_for_each(context: RuleContext) -> Decision:
    posted, links = context.ledger.effect_keys, context.links
    effects: dict[str, Effect] = {}
    notices: dict[str, Notice] = {}
    for build in context.builds:
        if (key := _key(build, "started")) not in posted:
            effects[key] = Comment(say.started(build, links))
        if build.state.is_active:
            continue
        ending, counts = _key(build, build.state), _still_counts(context, build)
        if ending in posted and counts:  # the base's own result may come later
            notices[ending] = Notice(say.finished(build, links), only_if_posted=True)
        # A waiver can change the result of a build that still counts. The new result gets a new comment.
        elif ending not in posted and (counts or posted.isdisjoint(_key(build, state) for state in _FINAL_STATES)):
            effects[ending] = Comment(say.finished(build, links))
    for key in _outdated(context):
        if key in posted or key in effects:
            effects[f"fold-{key}"] = Fold(key)
    return Decision(effects=effects, notices=notices)


def _key(build: Build, stage: str) -> str:
    return f"build-{build.id}-{stage}"


def _outdated(context: RuleContext) -> Iterator[str]:
    for build in context.builds[:-1]:
        is_advice = build.is_advisory and context.ledger.is_current(build)
        if not (build.state.is_active or is_advice or _still_counts(context, build)):
            yield from (_key(build, stage) for stage in ("started", *_FINAL_STATES))


def _runner_notice(context: RuleContext, build: Build) -> Notice:
    queued = (job for job in build.all_jobs if job.state is State.QUEUED)
    stranded = [job for job in queued if not any(fits(job.spec.demand, runner) for runner in context.runners)]
    if stranded:
        return Notice(check_run.no_runner(stranded))
    return Notice(check_run.no_longer_waiting(build), only_if_posted=True)


FEATURE = Feature(rule=rule, rule_runs_when_closed=True)
