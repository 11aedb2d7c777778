"""What the service and a runner say to each other. Unknown fields are ignored, so either side may be newer."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

API_ROOT = "/api/v1/runner"
LOG_LIMIT = 50 * 1024 * 1024
TAIL_LENGTH = 4000  # of a failed job's log, in its result
METRICS_LIMIT = 5000
DEFAULT_TOLERANCE = 0.02
BASE_ALONE = "on the base alone, without this change, "  # opens a problem that is not the head's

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
    tolerance: float = DEFAULT_TOLERANCE
    if_base_misses: Literal["fail", "warn"] = "fail"
    better: Better | None = None
    unit: str | None = None  # of the thresholds; results are converted to it


class Samples(Message):
    """One value for each process, in pair order."""

    base: tuple[float, ...] = ()
    head: tuple[float, ...] = ()


class Evidence(Message):
    """What earlier builds of the same patch found."""

    builds: int = 0
    samples: dict[str, Samples] = {}
    failed: tuple[str, ...] = ()


class Benchmark(Message):
    command: str
    metrics: dict[str, Limits] = {}
    other_metrics: Limits = Limits()
    budget_seconds: float = 300
    compares: bool = True  # if not, the head runs once
    thorough: bool = False  # settles every metric, even once one has failed
    results: tuple[str, ...] = ()
    patterns: tuple[Pattern, ...] = ()
    wall_time: bool = False
    aliases: dict[str, str] = {}  # a name that may be reported, and the name that it stands for
    harness: tuple[str, ...] = ()
    evidence: Evidence = Evidence()

    def limits(self, metric: str) -> Limits:
        return self.metrics.get(metric, self.other_metrics)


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
    advisory: bool = False  # defined by the pull request, so its result decides nothing


class Source(Message):
    repository: str
    clone_url: str
    private: bool
    number: int | None  # of the pull request; None for a branch, whose head is not merged onto the base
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
    """Head against base. `change` is head/base − 1, within `low` and `high`; they are None where they are unbounded."""

    finding: Finding
    base: float
    change: float | None
    low: float | None
    high: float | None
    tolerance: float
    pairs: int = 0  # earlier builds' included
    stands: bool = False  # failed only because an earlier build did, and nothing has cleared it


class ThresholdCheck(Message):
    value: float
    met: bool
    base_met: bool | None = None
    excused: bool = False  # the base misses it too, and the config says to warn


class MetricResult(Message):
    name: str
    unit: str
    better: Better
    head: float
    comparison: Comparison | None = None
    threshold: ThresholdCheck | None = None
    samples: Samples = Samples()

    @property
    def slower(self) -> bool:
        return self.comparison is not None and self.comparison.finding is Finding.FAIL

    @property
    def misses_threshold(self) -> bool:
        return self.threshold is not None and not self.threshold.met and not self.threshold.excused

    @property
    def failed(self) -> bool:
        return self.slower or self.misses_threshold

    @property
    def change(self) -> float | None:
        return self.comparison.change if self.comparison else None

    def loss(self, change: float) -> float:
        """A change, signed so that more is worse."""
        return -change if self.better == "higher" else change

    @property
    def worst_loss(self) -> float | None:
        """The largest loss that the comparison has not ruled out."""
        if self.comparison is None:
            return None
        bound = self.comparison.low if self.better == "higher" else self.comparison.high
        return None if bound is None else self.loss(bound)


class Operator(Message):
    """An operator or kernel in the profile, for each step of the benchmark."""

    name: str
    base_calls: float
    head_calls: float
    base_seconds: float
    head_seconds: float


class Conditions(Message):
    """How the machine was while measuring."""

    clock_mhz: tuple[int, int] | None = None  # the lowest and highest under load
    celsius: int | None = None  # the highest
    throttling: tuple[str, ...] = ()
    foreign_processes: int = 0  # on the GPU
    foreign_cores: float = 0  # of CPU time, on average


class JobResult(Message):
    """`problem` says why the job could not run or measure; the metrics say how a benchmark did."""

    problem: str | None = None
    log_tail: str = ""
    metrics: tuple[MetricResult, ...] = Field(default=(), max_length=METRICS_LIMIT)
    pairs: int = 0
    seconds: float = 0
    cut_short: bool = False  # a failure ended it while other metrics were still open
    measuring: float | None = None  # the share of the time, outside the benchmark's own start-up
    notes: tuple[str, ...] = ()
    profile: tuple[Operator, ...] = ()
    conditions: Conditions = Conditions()

    @property
    def base_failed(self) -> bool:
        return (self.problem or "").startswith(BASE_ALONE)

    @property
    def passed(self) -> bool:
        return self.problem is None and not any(metric.failed for metric in self.metrics)


class Report(Leased):
    result: JobResult
