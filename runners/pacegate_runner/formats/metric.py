"""The types of result reading: the `Hints` that go in, and the `Reading` of `Metric`s that comes out."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pacegate_runner.protocol import Better, Pattern


@dataclass(frozen=True)
class Case:
    """The benchmark that gave a metric, named as its tool selects it.

    pytest: the node id. Google Benchmark: what --benchmark_filter matches. asv: what --bench matches, less parameters.
    Go: the name as printed, with its sub-benchmarks and any suffix such as -8, and without its package.
    """

    tool: Literal["pytest", "google-benchmark", "go", "asv"]
    name: str


@dataclass(frozen=True)
class Metric:
    """One finite number from one process. Repeats within the process are already collapsed into it."""

    name: str
    value: float
    unit: str
    better: Better
    case: Case | None = None


@dataclass(frozen=True)
class Hints:
    """What the config or the command line knows that a result file does not say."""

    better: Callable[[str], Better | None] = lambda _: None  # by metric name; it overrides what a format implies
    default_better: Better | None = None  # for every other metric whose direction is unknown
    patterns: tuple[Pattern, ...] = ()
    checkout: str = ""  # the folder that the benchmark ran in; it is cut out of names, so that both sides' names agree
    files: Callable[[str], list[Path]] | None = None  # the plain files there that a glob matches; None for a saved log
    processors: Collection[int] | None = None  # the CPU counts that the run may have used; None for a saved log
    named: Collection[str] = ()  # the metrics that the config lists


@dataclass(frozen=True)
class Reading:
    metrics: tuple[Metric, ...] = ()
    failed: Mapping[str, str] = field(default_factory=dict)  # benchmarks that crashed or gave no finite value, and why
    skipped: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # incidental numbers, which `Hints.better` can bring in
    formats: tuple[str, ...] = ()  # empty if nothing was recognised
    unread: str = ""  # advice, if there is no metric but the log has a known tool's table


class UnreadableResult(Exception):
    """A result cannot be read. The message names the place and the cause."""
