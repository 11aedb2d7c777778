"""Finds job runs that a change on the base branch has outdated, by redefining the job or changing the patch."""

from collections.abc import Sequence

from pacegate_bot.features.ci.reusable_results import is_as_defined
from pacegate_bot.messages.build import report as say
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.effects import CancelBuild, Effect
from pacegate_bot.rules.context import RuleContext

_WAITING = State.QUEUED, State.BLOCKED


def outdated(context: RuleContext) -> list[str]:
    """Return the jobs whose newest run used an older job definition or patch.

    The merge queue's builds are left out, because the queue decides for itself which results it can reuse.
    """
    if context.policy.config_problems or not context.snapshot.is_open:
        return []
    runs = context.job_graph.current.items()
    return [name for name, run in runs if name in context.jobs and not run[0].tree and _is_outdated(context, *run)]


def _is_outdated(context: RuleContext, build: Build, job: Job) -> bool:
    as_run = context.job_graph.as_run(build)
    makers = context.job_graph.producers_for([job.name])
    if not makers <= as_run.keys():
        return True
    specs = [job.spec, *(as_run[name] for name in makers)]
    return build.patch != context.change.patch or not all(is_as_defined(spec, context.jobs) for spec in specs)


def to_run_again(context: RuleContext) -> list[str]:
    """Return the required, finished jobs that are outdated, except passed ones that a merge queue will test anyway."""
    is_retested = context.uses_own_queue and context.merging is not None and context.merging.retest
    in_queue = context.jobs_for("push", "before_merge") if is_retested or context.pull.is_queued else ()

    def is_due(name: str) -> bool:
        state = context.current_jobs[name].state
        return context.is_required(name) and not state.is_active and not (state is State.PASSED and name in in_queue)

    return list(filter(is_due, outdated(context)))


def with_makers(context: RuleContext, names: Sequence[str]) -> list[str]:
    """Add the jobs whose outputs these take, so that outputs of an old definition are not reused."""
    return list(dict.fromkeys([*names, *sorted(context.job_graph.producers_for(names))]))


def not_yet_started(context: RuleContext) -> list[str]:
    """Return the outdated jobs that are still waiting, perhaps for a runner that the old definition misnamed."""
    return [name for name in outdated(context) if context.current_jobs[name].state in _WAITING]


def cancel_outdated(context: RuleContext) -> dict[str, Effect]:
    """Cancel the waiting jobs that are outdated, or that the config no longer has."""
    if context.policy.config_problems:
        return {}
    effects: dict[str, Effect] = {}
    names = not_yet_started(context)
    for build in (each for each in context.job_graph.builds if not each.tree):
        waiting = (job for job in build.all_jobs if job.state in _WAITING)
        if ids := tuple(job.id for job in waiting if job.name in names or job.name not in context.jobs):
            effects[f"withdraw-{build.id}"] = CancelBuild(build.id, say.redefined(build.base_ref), ids)
    return effects
