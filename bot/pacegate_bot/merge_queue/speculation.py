"""Pure decisions about speculative builds: who gets one, which jobs it runs, and what its result predicts."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import takewhile

from pacegate_bot.features.ci.prior_samples import with_evidence
from pacegate_bot.model.builds import Build, Commits, Job, State
from pacegate_bot.model.effects import RunJobs
from pacegate_bot.model.merge_queue import Queue, QueueEntry, Speculation
from pacegate_bot.rules.job_graph import JobGraph
from pacegate_bot.rules.policy import Change
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import JobSpec


def in_window(front: QueueEntry, queued: Sequence[QueueEntry], size: int) -> list[QueueEntry]:
    """Return the entries to build behind the front. The window ends at the first that cannot be built speculatively."""
    behind = (each for each in queued if each.number != front.number)
    return list(takewhile(lambda each: each.can_speculate, behind))[: size - 1] if front.can_speculate else []


def build_of(speculation: Speculation, builds: Iterable[Build]) -> Build | None:
    newer = (each for each in builds if each.id > speculation.after_build)
    commits = (speculation.head_sha,), speculation.base_sha
    return next((each for each in newer if (each.batch, each.base_sha) == commits), None)


def is_wanted(build: Build, queue: Queue) -> bool:
    """Whether one of the queue's own builds is still needed by the batch or by a speculation."""
    if queue.trial and len(queue.trial.members) > 1:
        return build.id > queue.trial.after_build
    return any(build_of(each, [build]) for each in queue.speculations)


def will_fail(build: Build, entry: QueueEntry) -> bool:
    """Predict whether the entry will fail at the front. If so, those behind it are built without it."""

    def counts(job: Job) -> bool:
        return job.name in entry.jobs and not (job.needs_acceptance and job.name in entry.accepted)

    return any(job.state in (State.FAILED, State.SKIPPED) and counts(job) for job in build.jobs)


def is_worse(build: Build) -> bool:
    return any(job.is_worse for job in build.jobs)


def launch(
    speculation: Speculation,
    entry: QueueEntry,
    branch: str,
    jobs: Mapping[str, JobConfig],
    earlier: Sequence[Build],
    now: datetime,
) -> RunJobs:
    """Plan a speculative build, reusing the benchmark samples of the pull request's `earlier` builds.

    The jobs have no author, so the scheduler gives all of a repository's speculative jobs the share of one person.
    """
    head = speculation.head_sha
    commits = Commits(head, branch, speculation.base_sha, entry.patch, batch=(head,), tree=speculation.tree)
    settled = {*entry.overridden, *entry.jobs} - set(speculation.jobs)
    graph = JobGraph(jobs, (), settled.__contains__)

    def prepared(spec: JobSpec) -> JobSpec:
        spec = with_evidence(spec, earlier, commits, Change(), thorough=spec.name in entry.accepted)
        # The base side may contain untrusted code too, so it is trusted no more than the head.
        return spec.model_copy(update={"trusted": speculation.is_trusted})

    specs = graph.plan(graph.runs_for(speculation.jobs), commits, now, retries=True)
    return RunJobs(commits, tuple(map(prepared, specs)))


def needs_trust(spec: JobSpec) -> bool:
    """Whether the job uses something that untrusted jobs do not get, so that an untrusted run would prove nothing."""
    return bool(spec.secrets) or spec.nodes > 1
