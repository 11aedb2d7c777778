"""Tracks jobs that were started by command and have not passed. They block merging until the patch changes."""

from pacegate_bot.model.builds import Job, State
from pacegate_bot.model.facts import Access
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.grants import CANCEL_JOBS_ID


def awaiting_rerun(context: RuleContext) -> dict[str, Job]:
    """Return the last run of each such job that has none on this head: it failed before a rebase, or never finished.

    Only a /cancel by someone with write access drops the requirement, because a maintainer may have asked for the job.
    """
    ledger, head, shas = context.ledger, context.ledger.head, context.ledger.shas_of_this_patch
    builds = (each for each in ledger.builds if each.head_sha in shas and each.base_ref == head.base_ref)
    cancels = (each for each in ledger.history(CANCEL_JOBS_ID) if each.access >= Access.WRITE)
    cancelled = {job_id for entry in cancels for job_id in entry.job_ids}
    names = _by_command_only(context)
    last: dict[str, Job] = {}
    for build in (context.waivers.apply_to_build(each) for each in builds if not each.is_advisory):
        for job in (each for each in build.jobs if each.name in names):
            has_a_result = job.name in last and last[job.name].state is not State.CANCELLED
            if job.state is not State.CANCELLED or not has_a_result:
                last[job.name] = job
    return {name: job for name, job in last.items() if job.state is not State.PASSED and job.id not in cancelled}


def _by_command_only(context: RuleContext) -> set[str]:
    """Return the required jobs that have no run on this head, and that only a command will start."""
    automatic = set(context.jobs_for("push", "before_merge"))
    automatic |= context.job_graph.needed_by(automatic)
    return set(filter(context.is_required, context.jobs)) - automatic - context.current_jobs.keys()
