"""Builds, their jobs, and the waivers that apply to a job's result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from pacegate_runner.devices import threshold_for
from pacegate_runner.protocol import Device, Failure, JobResult, JobSpec, MetricResult
from pacegate_runner.protocol.checks import CheckResult

OUTPUTS_KEPT = timedelta(days=3)
REUSED_WITHIN = timedelta(days=1)  # this leaves the job that uses the outputs two days in which to start
_ON = " on "  # no job's own name has a space


def name_on_base(name: str, base: str) -> str:
    """What a job's run on the base is called: `compile on main`."""
    return f"{name}{_ON}{base}"


def is_name_on_base(name: str) -> bool:
    return _ON in name


class State(StrEnum):
    BLOCKED = "blocked"  # until the jobs that it needs have passed
    QUEUED = "queued"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"  # because a job that it needs did not pass
    CANCELLED = "cancelled"

    @property
    def is_active(self) -> bool:
        return self in (State.BLOCKED, State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class ThresholdEdit:
    old: float | None
    new: float | None


@dataclass(frozen=True)
class Override:
    by: str
    reason: str
    is_sticky: bool  # it outlasts pushes


@dataclass(frozen=True)
class Flake:
    """A test that has both failed and passed on one commit, with the builds in which it last did."""

    job: str
    test: str
    count: int
    failed_in: int
    passed_in: int


@dataclass(frozen=True)
class Waiver:
    """The overrides, acceptances and config edits that affect a job's result."""

    override: Override | None = None
    accepted_by: str | None = None
    reason: str = ""
    threshold_edits: Mapping[str, ThresholdEdit] = field(default_factory=dict)  # by metric
    edits_approved: bool = False
    is_unfinished: bool = False  # its failure is waived, but cut other metrics short, so it runs again
    edited_files: tuple[str, ...] = ()  # the benchmark's own files that the pull request changes


@dataclass(frozen=True)
class Job:
    id: int
    spec: JobSpec
    state: State
    device: Device | None = None
    result: JobResult | None = None
    ended_at: datetime | None = None
    ruling: Waiver = field(default_factory=Waiver)  # the waivers that were applied to it
    place: int | None = None  # its position among waiting jobs, rounded beyond the first few
    waiting_for: str = ""  # what its runner waits for; for a skipped job, the job that did not pass
    setbacks: tuple[str, ...] = ()  # the reason for each restart
    artifacts_until: datetime | None = None
    borrowed_from: tuple[int, int] | None = None  # the build and job whose run of the base is reused
    first_try: "Job | None" = None  # an earlier attempt that failed only in known flaky tests
    on_base: "Job | None" = None
    flakes: Mapping[str, Flake] = field(default_factory=dict)  # its failing tests that are known to be flaky

    @property
    def failures(self) -> tuple[Failure, ...]:
        return self.result.tests.failures if self.result and self.result.tests else ()

    @property
    def failed_tests(self) -> int:
        """The number of failed tests, which may exceed those listed in `failures`."""
        return self.result.tests.failed if self.result and self.result.tests else 0

    @property
    def first_id(self) -> int:
        """The first attempt's id. A retry reports in the same check."""
        return (self.first_try or self).id

    @property
    def ran_as(self) -> int:
        """The id under which its log and files are kept."""
        return self.borrowed_from[1] if self.borrowed_from else self.id

    @property
    def is_base_failure(self) -> bool:
        if self.state is State.SKIPPED:
            return is_name_on_base(self.waiting_for)
        return self.result is not None and self.result.base_failed

    @property
    def needs_acceptance(self) -> bool:
        """Whether the result can pass only with `/accept-perf`."""
        return self.result is not None and (self.result.is_incomplete or self.is_worse)

    @property
    def is_worse(self) -> bool:
        """Whether the gate found the head slower, or found that it computes something else."""
        return bool(self.differences) or any(each.slower for each in self.metrics)

    @property
    def differences(self) -> tuple[CheckResult, ...]:
        return self.result.differences if self.result else ()

    @property
    def could_not_run(self) -> bool:
        return self.result is not None and self.result.is_runners_fault

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def metrics(self) -> tuple[MetricResult, ...]:
        return self.result.metrics if self.result else ()

    def charted_threshold(self, metric: str) -> float | None:
        """The threshold that a branch's build shows for a metric, and does not enforce."""
        if self.spec.benchmark is None or self.device is None:
            return None
        return threshold_for(self.spec.benchmark.limits(metric).charted_thresholds, self.device)


@dataclass(frozen=True)
class Commits:
    """What a build tests. For a branch's own history, the base is the reference commit."""

    head_sha: str
    base_ref: str
    base_sha: str
    patch: str = ""
    batch: tuple[str, ...] = ()  # the heads that a merge queue tests together, the last of which is the head
    tree: str | None = None  # of the merge, in a build that a merge queue has asked for


@dataclass(frozen=True, kw_only=True)
class Build(Commits):
    id: int
    created_at: datetime
    jobs: tuple[Job, ...]
    base_jobs: tuple[Job, ...] = ()  # runs on the base that other jobs use; they decide nothing
    cancelled_because: str | None = None

    @property
    def commits(self) -> Commits:
        return Commits(self.head_sha, self.base_ref, self.base_sha, self.patch, self.batch, self.tree)

    @property
    def all_jobs(self) -> tuple[Job, ...]:
        return self.jobs + self.base_jobs

    @property
    def is_busy(self) -> bool:
        return any(job.state.is_active for job in self.all_jobs)

    @property
    def is_advisory(self) -> bool:
        return self.jobs[0].spec.advisory

    @property
    def could_not_run(self) -> bool:
        """Whether the build failed only through runner faults: the other jobs passed, or were skipped for these."""
        failed = [job for job in self.jobs if job.state is State.FAILED and not job.spec.optional]
        causes = [job for job in self.all_jobs if job.state is State.FAILED and self._caused_skips(job)]
        return self.state is State.FAILED and {job.could_not_run for job in failed + causes} == {True}

    def _caused_skips(self, job: Job) -> bool:
        name = job.name if job.spec.side == "head" else name_on_base(job.name, self.base_ref)
        return any(each.state is State.SKIPPED and each.waiting_for == name for each in self.all_jobs)

    @property
    def state(self) -> State:
        if any(job.state.is_active for job in self.jobs):
            return State.RUNNING
        if any(job.state is State.CANCELLED for job in self.jobs):
            return State.CANCELLED
        has_passed = all(job.state is State.PASSED or job.spec.optional for job in self.jobs)
        return State.PASSED if has_passed else State.FAILED
