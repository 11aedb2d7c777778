"""What a launcher asks of a cluster, and what it hears back."""

import hashlib
import re
from dataclasses import dataclass
from typing import Protocol

from pacegate_runner.launchers.handoff import ClaimedJob, Handoff
from pacegate_runner.protocol import Device, JobSpec

_SPARE_SECONDS = 600  # for starting up, waiting for a GPU and reporting, which the job's own limit leaves out
_RUNNERS_BYTES = 512 * 1024**2


class ClusterError(Exception):
    """The cluster refused, or gave no answer."""


@dataclass(frozen=True)
class Alive:
    waiting_for: str = ""


@dataclass(frozen=True)
class Lost:
    """Through no fault of the job, which is tried again. The setback is shown to people."""

    setback: str
    is_preempted: bool = False


@dataclass(frozen=True)
class Failed:
    problem: str


Standing = Alive | Lost | Failed

OUT_OF_MEMORY = Failed("it used more memory than the cluster gave it; raise the job's `memory`")


@dataclass(frozen=True)
class NodeKind:
    """What a launcher offers. `gpu_type` is the cluster's own word for the device; without one, any GPU will do."""

    device: Device
    gpu_type: str = ""

    @classmethod
    def with_gpus(cls, text: str) -> "NodeKind":
        if not (match := re.fullmatch(r"(?:([1-9]\d{0,2})[x×])?(\w[\w .-]{0,99})(?:=([\w.-]*))?", text)):
            raise ValueError(f"expected [COUNTx]NAME[=TYPE], such as 8xh100 or 4xA100=a100_80gb, found {text!r}")
        count, name, gpu_type = match.groups()
        return cls(Device(kind="gpu", name=name, count=int(count or 1)), name if gpu_type is None else gpu_type)


WITHOUT_GPUS = NodeKind(Device(kind="cpu", name="CPU"))


@dataclass(frozen=True)
class ClusterRequest:
    """One allocation, to be submitted."""

    orders: Handoff
    spec: JobSpec
    gpu_type: str

    @property
    def seconds(self) -> int:
        return round(self.spec.timeout_seconds) + _SPARE_SECONDS

    @property
    def mebibytes(self) -> int | None:
        """On each node. The job's cap is for one side, and a comparison keeps two alive, beside the runner."""
        caps = [cap for cap in (self.spec.memory_bytes, self.orders.provisions.grants.memory_bytes) if cap]
        return (min(caps) * (2 if self.spec.compares else 1) + _RUNNERS_BYTES) // 1024**2 if caps else None


@dataclass(frozen=True)
class Names:
    """An allocation's name holds all that a launcher needs in order to adopt it after a restart."""

    owner: str

    @classmethod
    def of(cls, launcher: str, token: str) -> "Names":
        """Only the token that claimed a job can speak for it, so a launcher with another must leave it alone."""
        return cls(hashlib.sha256(f"{launcher}\n{token}".encode()).hexdigest()[:10])

    def name(self, claim: ClaimedJob) -> str:
        return f"pacegate-{self.owner}-{claim.job_id}-{claim.lease}"

    def claim(self, name: str) -> ClaimedJob | None:
        match = re.fullmatch(rf"pacegate-{self.owner}-(\d{{1,18}})-(\d{{1,9}})", name)
        return ClaimedJob(int(match[1]), int(match[2])) if match else None


class Cluster(Protocol):
    title: str
    names: Names

    def submit(self, request: ClusterRequest) -> None: ...

    def survey(self) -> dict[ClaimedJob, Standing]:
        """Every allocation of this launcher of which anything is left."""

    def remove(self, claim: ClaimedJob) -> None:
        """Cancels it and deletes what it left. Safe to repeat."""


def last_line(log: str) -> str:
    return log.strip().rpartition("\n")[2][-300:]
