"""Builds and their jobs, as the ledger knows them."""

from dataclasses import dataclass
from enum import StrEnum

from runners.protocol import Device, JobResult, JobSpec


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
class Job:
    id: int
    spec: JobSpec
    state: State
    device: Device | None = None
    result: JobResult | None = None

    @property
    def name(self) -> str:
        return self.spec.name


@dataclass(frozen=True)
class Build:
    id: int
    head_sha: str
    base_ref: str
    base_sha: str
    jobs: tuple[Job, ...]
    cancelled_because: str | None = None

    @property
    def state(self) -> State:
        states = {job.state for job in self.jobs}
        if any(state.is_active for state in states):
            return State.RUNNING
        return next(state for state in (State.CANCELLED, State.FAILED, State.PASSED) if state in states)
