"""The `jobs` section of the config."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any

import pathspec
from pydantic import AfterValidator, BeforeValidator

from bot.settings.document import Place
from bot.settings.schema import Section
from bot.settings.values import Duration, Number, Percentage, Text, Texts, number
from runners.devices import ANY_DEVICE
from runners.protocol import Benchmark, JobSpec, Limits

ALL_JOBS = "all"


def _job_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise ValueError("a job's name is up to 64 letters, digits, dots, dashes and underscores")
    if name.lower() == ALL_JOBS:
        raise ValueError(f"'{ALL_JOBS}' is kept for /test {ALL_JOBS}; choose another name")
    return name


def _by_device(value: Any) -> Any:
    if not isinstance(value, dict):
        return {ANY_DEVICE: number(value)}
    # In {H100: 3,600} the comma ends the value, which would silently make the threshold 3.
    if stray := next((key for key in value if key.replace(".", "").isdigit() and value[key] is None), None):
        raise ValueError(f"the comma before {stray} splits a number; write it without separators")
    return value


def _globs(patterns: Sequence[str]) -> pathspec.GitIgnoreSpec:
    return pathspec.GitIgnoreSpec.from_lines(patterns, backend="re2")


def _valid_globs(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            _globs([pattern])
        except Exception:  # pathspec and RE2 each raise their own types
            raise ValueError(f"'{pattern}' is not a valid path pattern") from None
    return patterns


JobName = Annotated[str, AfterValidator(_job_name)]


class MetricConfig(Section):
    threshold: Annotated[dict[str, Number], BeforeValidator(_by_device)] = {}
    tolerance: Percentage | None = None


class JobConfig(Section):
    run: Text | None = None
    benchmark: Text | None = None
    setup: Text | None = None
    runs_on: Texts = ()
    timeout: Duration = timedelta(hours=1)
    skip_if_only_changed: Annotated[Texts, AfterValidator(_valid_globs)] = ()
    submodules: bool = False
    lfs: bool = False
    metrics: dict[str, MetricConfig] = {}
    tolerance: Percentage = 0.02
    budget: Duration = timedelta(minutes=5)

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        if "run" in given and "benchmark" in given:
            yield ("benchmark",), "a job has either 'run' or 'benchmark', not both"
        elif "run" in given:
            for key in given.keys() & {"metrics", "tolerance", "budget"}:
                yield (key,), "only a job with 'benchmark' measures; this one has 'run'"
        elif "benchmark" not in given:
            yield (), "a job needs 'run' or 'benchmark'"

    def is_affected_by(self, paths: Sequence[str]) -> bool:
        if not self.skip_if_only_changed:
            return True
        harmless = _globs(self.skip_if_only_changed)
        return not all(harmless.match_file(path) for path in paths)

    def spec(self, name: str) -> JobSpec:
        return JobSpec(
            name=name,
            runs_on=self.runs_on,
            setup=self.setup,
            run=self.run,
            benchmark=self._benchmark(),
            timeout_seconds=self.timeout.total_seconds(),
            submodules=self.submodules,
            lfs=self.lfs,
        )

    def _benchmark(self) -> Benchmark | None:
        if self.benchmark is None:
            return None
        return Benchmark(
            command=self.benchmark,
            metrics={
                name: Limits(thresholds=metric.threshold, tolerance=metric.tolerance)
                for name, metric in self.metrics.items()
            },
            tolerance=self.tolerance,
            budget_seconds=self.budget.total_seconds(),
        )
