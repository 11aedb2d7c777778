"""Messages of Pacegate's merge queue. The reasons for an ejection are plain text, because a status shows them too."""

from collections.abc import Sequence
from datetime import timedelta

from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import code, commit, paragraphs, plain, series
from pacegate_bot.model.decision import Requirement
from pacegate_bot.model.fairness import EXACT_POSITIONS
from pacegate_bot.model.merge_queue import Batch, Queue, Stage
from pacegate_runner.figures import ordinal, span

BUILD_NOT_NEEDED = "The merge queue no longer needs this build."
HAS_MERGE_COMMITS = "it has merge commits, which a rebase would drop"
FROZEN = "an issue froze the branch"
MOVED = "something else was pushed to the branch"
RACED = "the merge gave a different tree from the one tested, most likely because of a push just before it"


def describe_position(queue: Queue, number: int, branch: str, head_sha: str | None = None) -> str | None:
    """Describe a pull request's position for its status. None during its merge, when the status must be green."""
    position = queue.position_of(number, head_sha)
    related = series((f"#{each}" for each in position.related), limit=7)
    place = ordinal(position.place) if position.place <= EXACT_POSITIONS else f"among the first {position.place:,}"
    details = {
        Stage.WAITING: place,
        Stage.BISECTING: f"{place}; its batch failed, and is being bisected",
        Stage.NO_RUNNER: f"skipped until a runner for {series(position.jobs, limit=3)} is online",
        Stage.FROZEN: f"{branch} is frozen by {related}" if related else f"{branch} is frozen until it is pushed to",
        Stage.SPECULATING: f"being tested speculatively, on {f'top of {related}' if related else branch}",
        Stage.TESTING: f"being tested{related and f' with {related}'} on {branch}",
    }
    if position.stage is Stage.JOINING:
        return "Joining the merge queue."
    return None if position.stage is Stage.MERGING else f"In the merge queue: {details[position.stage]}."


def a_runner_for(job: str) -> str:
    return f"a runner for {job} (or an admin's /override {job} REASON)"


def runner_requirement(job: str) -> Requirement:
    action = f"connect a runner that fits {code(job)}, or have an admin comment {code(f'/override {job} REASON')}"
    return Requirement(a_runner_for(job), action=action)


def ejected(reason: str) -> str:
    return (
        f"This pull request was ejected from the merge queue: {plain(reason, 500)}.\n\n"
        "Push a change, or comment `/requeue` once the cause is fixed."
    )


def timed_out(waiting_for: Sequence[str], limit: timedelta) -> str:
    return f"{series(waiting_for) or 'its build'} did not finish within {span(limit.total_seconds())}"


def external_ci_failed(names: Sequence[str], sha: str) -> str:
    return f"{series(names)} failed on {sha[:7]}, its merge with the base"


def refused(reason: str) -> str:
    return f"GitHub refused: {reason.strip().rstrip('.')}"


def no_longer_ready(number: int) -> str:
    return f"#{number} was no longer ready"


def freeze(branch: str, batch: Batch, cause: str, links: Links) -> tuple[str, str]:
    """Return the title and the body of the issue that freezes the branch."""
    count = len(batch.landed)
    merged, rest = (
        series((f"#{each}" for each in part), limit=100) for part in (batch.numbers[:count], batch.numbers[count:])
    )
    changes = links.to_commits(batch.base_sha, batch.tip)
    body = paragraphs(
        f"{code(branch)} at {commit(batch.tip)} has a combination of files that no build has tested.",
        f"The merge queue merged {merged} ({changes}) and stopped{rest and f' before {rest}'}: {plain(cause, 500)}.",
        f"Nothing more is merged into {code(branch)} while this issue is open. Check the branch, revert if need be, "
        "and close the issue. Pull requests that are ready stay in the queue.",
    )
    return f"Merging is frozen: branch:{branch} has an untested tree", body
