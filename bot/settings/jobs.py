"""The `jobs` section of the config."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator

from bot.settings.benchmarks import BenchmarkConfig
from bot.settings.document import Place
from bot.settings.values import Duration, Globs, Text, Texts
from runners.globs import matching
from runners.protocol import JobSpec

ALL_JOBS = "all"


def _job_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise ValueError("a job's name is up to 64 letters, digits, dots, dashes and underscores")
    if name.lower() == ALL_JOBS:
        raise ValueError(f"'{ALL_JOBS}' is kept for /test {ALL_JOBS}; choose another name")
    return name


JobName = Annotated[str, AfterValidator(_job_name)]


class JobConfig(BenchmarkConfig):
    run: Text | None = None
    setup: Text | None = None
    runs_on: Texts = ()
    timeout: Duration = timedelta(hours=1)
    skip_if_only_changed: Globs = ()
    submodules: bool = False
    lfs: bool = False

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        if "run" in given and "benchmark" in given:
            yield ("benchmark",), "a job has either 'run' or 'benchmark', not both"
        elif "run" in given:
            for key in given.keys() & BenchmarkConfig.model_fields:
                yield (key,), "only a job with 'benchmark' measures; this one has 'run'"
        elif "benchmark" not in given:
            yield (), "a job needs 'run' or 'benchmark'"
        else:
            yield from super().conflicts(given)

    def is_affected_by(self, paths: Sequence[str]) -> bool:
        return not self.skip_if_only_changed or len(matching(self.skip_if_only_changed, paths)) < len(paths)

    def spec(self, name: str) -> JobSpec:
        return JobSpec(
            name=name,
            runs_on=self.runs_on,
            setup=self.setup,
            run=self.run,
            benchmark=self.as_benchmark(),
            timeout_seconds=self.timeout.total_seconds(),
            submodules=self.submodules,
            lfs=self.lfs,
        )
