"""Results and waiting jobs that a change on the base branch has made outdated, and running them again."""

from collections.abc import Sequence

from pacegate_bot.features.ci.reusable_results import is_as_defined
from pacegate_bot.messages.build import report as say
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.effects import CancelBuild, Effect
from pacegate_bot.rules.context import RuleContext

_WAITING = State.QUEUED, State.BLOCKED


def outdated(situation: RuleContext) -> list[str]:
    """The jobs whose newest run says nothing of the job or the patch as they are now.

    The merge queue's builds are left out, since the queue decides for itself which results still hold.
    """
    if situation.policy.config_problems or not situation.snapshot.is_open:
        return []
    runs = situation.pipeline.current.items()
    return [name for name, run in runs if name in situation.jobs and not run[0].tree and _is_outdated(situation, *run)]


def _is_outdated(situation: RuleContext, build: Build, job: Job) -> bool:
    as_run = situation.pipeline.as_run(build)
    makers = situation.pipeline.makers_for([job.name])
    if not makers <= as_run.keys():
        return True
    specs = [job.spec, *(as_run[name] for name in makers)]
    return build.patch != situation.change.patch or not all(is_as_defined(spec, situation.jobs) for spec in specs)


def to_run_again(situation: RuleContext) -> list[str]:
    """The required ones that have ended. A pass is left to a merge queue that will test the job anyway."""
    is_retested = situation.is_ours_to_merge and situation.merging is not None and situation.merging.retest
    in_queue = situation.jobs_for("push", "before_merge") if is_retested or situation.pull.is_queued else ()

    def is_due(name: str) -> bool:
        state = situation.current_jobs[name].state
        is_required = not situation.jobs[name].optional and not situation.override_of(name)
        return is_required and not state.is_active and not (state is State.PASSED and name in in_queue)

    return list(filter(is_due, outdated(situation)))


def with_makers(situation: RuleContext, names: Sequence[str]) -> list[str]:
    """Outputs of the old definition must not be used again."""
    return list(dict.fromkeys([*names, *sorted(situation.pipeline.makers_for(names))]))


def not_yet_started(situation: RuleContext) -> list[str]:
    """The outdated jobs that still wait, perhaps for a runner that the old definition named by mistake."""
    return [name for name in outdated(situation) if situation.current_jobs[name].state in _WAITING]


def withdrawals(situation: RuleContext) -> dict[str, Effect]:
    """Cancels those, and waiting jobs that the config no longer has."""
    if situation.policy.config_problems:
        return {}
    effects: dict[str, Effect] = {}
    names = not_yet_started(situation)
    for build in (each for each in situation.pipeline.builds if not each.tree):
        waiting = (job for job in build.all_jobs if job.state in _WAITING)
        if ids := tuple(job.id for job in waiting if job.name in names or job.name not in situation.jobs):
            effects[f"withdraw-{build.id}"] = CancelBuild(build.id, say.redefined(build.base_ref), ids)
    return effects
