"""Telling the pull request about its builds: comments, a check for each job, and a word when no runner fits."""

from bot.messages import builds as say
from bot.messages.markup import plain
from bot.model.builds import Build, Job, State
from bot.model.effects import Comment, Effect
from bot.model.verdicts import Check, Notice, Verdict
from bot.rules.feature import Feature
from bot.rules.situation import Situation
from runners.devices import fits


def rule(situation: Situation) -> Verdict:
    builds, said = situation.builds, situation.ledger.effect_keys
    comments: dict[str, Effect] = {}
    for build in builds:
        if (key := f"build-{build.id}-started") not in said:
            comments[key] = Comment(say.started(build, situation.links))
        endings = {state: f"build-{build.id}-{state}" for state in State if not state.is_active}
        # A ruling can turn the result of a build that still counts, which is then said anew.
        is_news = said.isdisjoint(endings.values()) or any(job in situation.current_jobs.values() for job in build.jobs)
        if is_news and (ending := endings.get(build.state)) and ending not in said:
            comments[ending] = Comment(say.finished(build, situation.links))
    notices = {f"build-{build.id}-runner": _runner_notice(situation, build) for build in builds}
    checks = tuple(_check(situation, build, job) for build in builds for job in build.jobs)
    return Verdict(effects=comments, notices=notices, checks=checks)


def _runner_notice(situation: Situation, build: Build) -> Notice:
    queued = (job for job in build.jobs if job.state is State.QUEUED)
    stranded = [job for job in queued if not any(fits(job.spec.demand, runner) for runner in situation.runners)]
    return Notice(say.no_runner(stranded)) if stranded else Notice(say.no_longer_waiting(build), only_if_posted=True)


def _check(situation: Situation, build: Build, job: Job) -> Check:
    title = say.check_title(job)
    return Check(
        key=str(job.id),
        name=f"pacegate/{job.name}{' (proposed)' if build.is_advisory else ''}",
        sha=build.head_sha,
        state=job.state,
        title=title,
        summary=say.report([job], build.base_ref) or plain(title),
        url=situation.links.build(build.id),
        is_advisory=build.is_advisory,
    )


FEATURE = Feature(rule=rule, rule_runs_when_closed=True)
