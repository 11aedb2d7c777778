"""What the service and a runner say to each other. Unknown fields are ignored, so either side may be newer."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

API_ROOT = "/api/v1/runner"
LOG_LIMIT = 50 * 1024 * 1024
METRICS_LIMIT = 5000

Better = Literal["higher", "lower"]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Device(Message):
    kind: Literal["cpu", "gpu"]
    name: str = Field(max_length=200)
    count: int = Field(default=1, ge=1)

    def __str__(self) -> str:
        return self.name if self.count == 1 else f"{self.count} × {self.name}"


class Offer(Message):
    """A runner asking for work."""

    instance: str = Field(min_length=1, max_length=64, pattern=r"^[\w-]+$")
    name: str = Field(max_length=200, pattern=r"^[^\x00-\x1f]+$")
    device: Device
    labels: tuple[str, ...] = ()


class Pattern(Message):
    """Finds a metric in any log. The number is the regular expression's group `value`, or else its first group."""

    name: str
    expression: str
    unit: str = ""
    take: Literal["last", "median"] = "last"
    skip: int = Field(default=0, ge=0)  # matches to leave out as warm-up


class Limits(Message):
    """What one metric is held to. Thresholds are keyed by device; `*` stands for any."""

    thresholds: dict[str, float] = {}
    tolerance: float | None = None


class Benchmark(Message):
    command: str
    metrics: dict[str, Limits] = {}
    tolerance: float = 0.02
    budget_seconds: float = 300


class JobSpec(Message):
    """A job as the config defined it when its build was made."""

    name: str
    runs_on: tuple[str, ...] = ()
    setup: str | None = None
    run: str | None = None
    benchmark: Benchmark | None = None
    timeout_seconds: float = 3600
    submodules: bool = False
    lfs: bool = False


class Source(Message):
    repository: str
    clone_url: str
    private: bool
    number: int
    base_ref: str
    base_sha: str
    head_sha: str


class Assignment(Message):
    job_id: int
    build_id: int
    lease: int
    spec: JobSpec
    source: Source


class Leased(Message):
    """A call about a job, refused once the lease has passed to someone else."""

    lease: int = Field(ge=0, lt=2**31)


class LogChunk(Leased):
    """Also the heartbeat. The offset counts bytes of UTF-8, which makes sending a chunk twice harmless."""

    offset: int = Field(ge=0, lt=2**62)
    text: str


class Credentials(Message):
    token: str | None


class Finding(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


class Comparison(Message):
    """Head against base. `change` is head/base − 1, with its interval."""

    finding: Finding
    base: float
    change: float
    low: float
    high: float
    tolerance: float


class ThresholdCheck(Message):
    value: float
    met: bool
    base_met: bool | None = None


class MetricResult(Message):
    name: str
    unit: str
    better: Better
    head: float
    comparison: Comparison | None = None
    threshold: ThresholdCheck | None = None
    base_samples: tuple[float, ...] = ()
    head_samples: tuple[float, ...] = ()

    @property
    def slower(self) -> bool:
        return self.comparison is not None and self.comparison.finding is Finding.FAIL

    @property
    def misses_threshold(self) -> bool:
        return self.threshold is not None and not self.threshold.met

    @property
    def failed(self) -> bool:
        return self.slower or self.misses_threshold


class JobResult(Message):
    """`problem` says why the job could not run or measure; the metrics say how a benchmark did."""

    problem: str | None = None
    log_tail: str = ""
    metrics: tuple[MetricResult, ...] = Field(default=(), max_length=METRICS_LIMIT)
    pairs: int = 0
    seconds: float = 0

    @property
    def passed(self) -> bool:
        return self.problem is None and not any(metric.failed for metric in self.metrics)


class Report(Leased):
    result: JobResult
