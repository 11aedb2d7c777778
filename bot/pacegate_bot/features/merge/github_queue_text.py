"""Messages about GitHub's own merge queue."""

from collections.abc import Sequence

from pacegate_bot.messages.build.report import COULD_NOT_RUN, first_line, link_to_page, report, reproduce
from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import code, commit, paragraphs, plain, series
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.builds import Build, State
from pacegate_bot.model.decision import Check, Requirement
from pacegate_bot.model.effects import SetQueued
from pacegate_bot.model.merge_groups import GitHubQueueEntry

GONE = "GitHub's merge queue has dropped this merge group."
NOT_NEEDED = "Not needed for this change"
RUNS_IN_QUEUE = "Runs in the merge queue"
NOT_ALLOWED = "Not run, because this commit contains code that is not allowed to run"

_HOW_TO_REQUEUE = "To queue it again, press **Merge when ready**."


def of_pull(number: int, requirement: Requirement) -> str:
    return f"{requirement.what} for #{number}"


def no_run(name: str, sha: str, title: str, *, passes: bool = True) -> Check:
    """Return the check of a job that does not run on this commit, since GitHub may require the check anyway."""
    state = State.PASSED if passes else State.SKIPPED
    return Check(f"no-run-{name}-{sha}", f"{CONTEXT}/{name}", sha, state, title, plain(title), None, passes)


def not_ready(sha: str, requirements: Sequence[Requirement]) -> str:
    wanted = series(plain(requirement.what) for requirement in requirements)
    return f"Its merge group {commit(sha)} fails, because this pull request needs {wanted}."


def failed(build: Build, entries: Sequence[GitHubQueueEntry], links: Links) -> str:
    ended = [job for job in build.jobs if not job.state.is_active and job.state is not State.CANCELLED]
    ahead = series(f"#{each.number}" for each in entries[:-1])
    slow = [job for job in ended if job.state is State.FAILED and job.needs_acceptance]
    return paragraphs(
        first_line(build, COULD_NOT_RUN if build.could_not_run else "FAILED", links),
        f"This ran in GitHub's merge queue, on the merge group {commit(build.head_sha)}."
        + (f" There {code(build.base_ref)} includes what was ahead in the queue: {ahead}." if ahead else ""),
        report(ended, build.base_ref, links.within(build)),
        f"{reproduce(build, slow[0])} · "
        f"Once `/test {slow[0].name}` shows the same here, an approver can `/accept-perf REASON`."
        if slow
        else None,
        _HOW_TO_REQUEUE
        if build.could_not_run
        else f"Push a fix, or an admin can `/override NAME REASON`. {_HOW_TO_REQUEUE}",
        link_to_page(build, links),
    )


def refused(intent: SetQueued, reason: str) -> str:
    if intent.is_queued:
        return paragraphs(
            f"GitHub refused to add {commit(intent.head_sha)} to its merge queue: {plain(reason, 500)}",
            "I will try again when a review or a check changes. "
            "Someone with write access can also press **Merge when ready**.",
        )
    return paragraphs(
        f"This is no longer ready, but GitHub refused to take it out of its merge queue: {plain(reason, 500)}",
        f"Its merge group fails {code(CONTEXT)}. Someone with write access can press **Remove from queue**.",
    )
