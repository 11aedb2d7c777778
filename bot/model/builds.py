"""Builds and their jobs, as the ledger knows them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from runners.protocol import Device, JobResult, JobSpec, MetricResult


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_active(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class ThresholdEdit:
    old: float | None
    new: float | None


@dataclass(frozen=True)
class Ruling:
    """What people have said and done that bears on a benchmark's result."""

    accepted_by: str | None = None
    reason: str = ""
    threshold_edits: Mapping[str, ThresholdEdit] = field(default_factory=dict)  # by metric
    edits_approved: bool = False
    is_unfinished: bool = False  # its failure is excused, but that cut other metrics short, so it runs again
    edited_files: tuple[str, ...] = ()  # the benchmark's own


@dataclass(frozen=True)
class Job:
    id: int
    spec: JobSpec
    state: State
    device: Device | None = None
    result: JobResult | None = None
    ended_at: datetime | None = None
    ruling: Ruling = field(default_factory=Ruling)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def metrics(self) -> tuple[MetricResult, ...]:
        return self.result.metrics if self.result else ()


@dataclass(frozen=True)
class Commits:
    """What a build tests. For a branch's own history, the base is the reference commit."""

    head_sha: str
    base_ref: str
    base_sha: str
    patch: str = ""


@dataclass(frozen=True, kw_only=True)
class Build(Commits):
    id: int
    created_at: datetime
    jobs: tuple[Job, ...]
    cancelled_because: str | None = None

    @property
    def is_advisory(self) -> bool:
        return self.jobs[0].spec.advisory

    @property
    def state(self) -> State:
        states = {job.state for job in self.jobs}
        if any(state.is_active for state in states):
            return State.RUNNING
        return next(state for state in (State.CANCELLED, State.FAILED, State.PASSED) if state in states)
