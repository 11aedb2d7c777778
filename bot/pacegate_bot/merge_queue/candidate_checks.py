"""Reports whether the candidate at the front of the queue has passed its jobs and its external CI.

The queue builds a batch of several pull requests itself. A single one is built by its own reconciler, which reports the
result in its `QueueEntry`. For external CI, the candidate is pushed to a branch and that commit's checks are read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pacegate_bot.features.ci.external_status import progress_of
from pacegate_bot.features.ci.reusable_results import is_as_defined, passed_jobs_in
from pacegate_bot.features.merge import queue_text as say
from pacegate_bot.git.mirror import PushRefused
from pacegate_bot.github.checks import read_external_ci
from pacegate_bot.merge_queue.context import QueueContext
from pacegate_bot.model.builds import Build, Commits, State
from pacegate_bot.model.ci import Progress
from pacegate_bot.model.effects import Effect, RunJobs
from pacegate_bot.model.merge_queue import Batch, BatchGroup, MergeSpec, QueueEntry
from pacegate_bot.model.retries import Retry
from pacegate_bot.rules.job_graph import JobGraph
from pacegate_bot.service.service import RetryLater
from pacegate_bot.settings.config import Config
from pacegate_bot.settings.job_graph import on_branch
from pacegate_bot.settings.merge import MergeConfig


@dataclass(frozen=True)
class CandidateStatus:
    """A candidate's test result so far. It has passed when it has no failure and nothing to wait for."""

    waits_for: tuple[str, ...] = ()
    failure: str | None = None
    is_final: bool = False  # retrying would not help
    lacks_runner: tuple[str, ...] = ()
    effects: dict[str, Effect] = field(default_factory=dict)


class CandidateChecks:
    def __init__(self, context: QueueContext, config: Config, merging: MergeConfig, builds: Sequence[Build]) -> None:
        self._context = context
        self._merging = merging
        self._builds = builds
        self._jobs = on_branch(config.all_jobs, context.branch)

    def status(self, batch: Batch, members: Sequence[QueueEntry]) -> CandidateStatus:
        ours = self._batch_status(batch, members) if len(members) > 1 else self._single_status(batch, members[0])
        if ours.failure or not self._merging.outside_checks:
            return ours
        external = self._external_status(batch)
        return external if external.failure else replace(ours, waits_for=ours.waits_for + external.waits_for)

    def _single_status(self, batch: Batch, member: QueueEntry) -> CandidateStatus:
        """Return a lone member's status. It is never a failure: a pull request whose build fails leaves the queue."""
        if member.tested_on == batch.base_sha:
            return CandidateStatus()
        passed = {run.job for run in member.proofs if run.code == batch.code}
        waits_for = tuple(name for name in member.jobs if name not in passed) or ("its build",)
        return CandidateStatus(waits_for, lacks_runner=member.lacks_runner)

    def _batch_status(self, batch: Batch, members: Sequence[QueueEntry]) -> CandidateStatus:
        if build := self._build_of(batch):
            required = [job for job in build.jobs if not job.spec.optional]
            if any(not job.state.is_active and job.state is not State.PASSED for job in required):
                return CandidateStatus(failure=f"build {build.id} failed")
            waits_for = tuple(job.name for job in required if job.state.is_active)
            unserved = tuple(self._context.lacks_runner(build))
            return CandidateStatus(waits_for, lacks_runner=unserved, effects=JobGraph(self._jobs, [build]).moves())
        if not (missing := self._untested(batch, members)):
            return CandidateStatus()
        commits = Commits(batch.heads[-1], self._context.branch, batch.base_sha, batch=batch.heads, tree=batch.tree)
        graph, is_trusted = JobGraph(self._jobs, ()), members[0].company is BatchGroup.TRUSTED
        plan = graph.plan([(name, "head") for name in missing], commits, batch.started_at, retries=True)
        run = RunJobs(commits, tuple(each.vetted(is_trusted) for each in plan))
        return CandidateStatus(tuple(missing), effects={"batch": run})

    def is_first_tested(self, batch: Batch, first: QueueEntry) -> bool:
        """Whether the first member's own builds have tested the tree that merging only that member gives."""
        context, alone = self._context, MergeSpec(batch.base_sha, (first.head_sha,))
        return not (self._merging.outside_checks or context.untested_jobs(first.jobs, first.proofs, self._jobs, alone))

    def is_outdated(self, batch: Batch) -> bool:
        """Whether a job in the batch's build was redefined without a push, as by the organisation's defaults."""
        build = self._build_of(batch) if len(batch.members) > 1 else None
        return build is not None and not all(is_as_defined(job.spec, self._jobs) for job in build.jobs)

    def _build_of(self, batch: Batch) -> Build | None:
        return next((each for each in self._builds if each.id > batch.after_build), None)

    def _untested(self, batch: Batch, members: Sequence[QueueEntry]) -> list[str]:
        passed_jobs = [*(run for each in members for run in each.proofs), *passed_jobs_in(self._builds[-3:])]
        names = (name for name in batch.jobs if name in self._jobs)
        return self._context.untested_jobs(names, passed_jobs, self._jobs, batch.code)

    def _external_status(self, batch: Batch) -> CandidateStatus:
        context, names = self._context, self._merging.outside_checks
        if batch.offered is None:
            if batch.retry and context.clock() < batch.retry.at:
                raise RetryLater(batch.retry.at)
            try:
                sha = context.push_candidate(batch.base_sha, batch.members)
            except PushRefused as refusal:
                if (retry := Retry.after(batch.retry, refusal.reason, context.clock())).is_exhausted:
                    return CandidateStatus(failure=say.refused(refusal.reason), is_final=True)
                context.state.update_batch(retry=retry)
                raise RetryLater(retry.at) from refusal
            context.state.update_batch(offered=sha, retry=None)
            return CandidateStatus(waits_for=names)
        ci = read_external_ci(context.remote, batch.offered)
        progress = {name: progress_of(ci, name) for name in names}
        if failed := [name for name in names if progress[name].is_failure]:
            return CandidateStatus(failure=say.external_ci_failed(failed, batch.offered))
        return CandidateStatus(waits_for=tuple(name for name in names if progress[name] is not Progress.PASSED))
