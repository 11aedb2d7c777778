"""The `jobs` section of the config."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from pacegate_bot.settings.benchmarks import BenchmarkConfig
from pacegate_bot.settings.branches import Branches, is_among
from pacegate_bot.settings.builds import DEFAULT_LEVELS, BuildsConfig, Level, Trigger
from pacegate_bot.settings.job_environment import EnvironmentConfig
from pacegate_bot.settings.path_filters import PathFilter, selected
from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import CheckoutPaths, Duration, Items, Share, Text, is_true
from pacegate_bot.settings.yaml_loader import Place
from pacegate_runner.protocol import CoverageSpec, JobSpec

ALL_JOBS = "all"
JOB_LIMIT = 1000

_NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)
_RESERVED_NAMES = (ALL_JOBS, "cancel", "cla", "dco", "owners", *map(str.lower, DEFAULT_LEVELS))
_JUNIT_OPTION = re.compile(r"""--junit-?xml[= ]["']?(?:\./)?(\w[\w./-]*)(?=["'\s;&|]|$)""")


def _job_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("a job's name is up to 64 letters, digits, dots, dashes and underscores")
    if name.lower() in _RESERVED_NAMES:
        raise ValueError(f"'{name}' means something else in commands or checks; choose another name")
    return name


def _devices(words: tuple[str, ...]) -> tuple[str, ...]:
    for word in words:
        if not _NAME.fullmatch(word):
            raise ValueError(f"'{word}' becomes part of the job's name, so write it as one word, such as A100-80GB")
    if len(set(map(str.lower, words))) < len(words):
        raise ValueError("a device is listed twice")
    return words


def _needs(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(names) > JOB_LIMIT:
        raise ValueError(f"these are more than the limit of {JOB_LIMIT:,} jobs")
    return names


JobName = Annotated[str, AfterValidator(_job_name)]


class CoverageConfig(Section):
    report: CheckoutPaths
    floor: Share | None = None
    patch_floor: Share | None = None


def _with_a_report(value: Any) -> Any:
    return {"report": value} if isinstance(value, str | list) else value


def _only_or_a_switch(value: Any) -> Any:
    return "only" if str(value).lower() == "only" else is_true(value)


class JobConfig(BenchmarkConfig, EnvironmentConfig):
    run: Text | None = None
    setup: Text | None = None
    timeout: Duration = timedelta(hours=1)
    submodules: bool = False
    lfs: bool = False
    matrix: Annotated[Items, AfterValidator(_devices)] = ()
    needs: Annotated[Items, AfterValidator(_needs)] = ()
    outputs: CheckoutPaths = ()

    level: Level | None = None
    manual: bool = False
    optional: bool = False
    drafts: bool = False
    after_merge: Annotated[bool | Literal["only"], BeforeValidator(_only_or_a_switch)] = False
    branches: Branches = ()
    skip_branches: Branches = ()
    run_if_changed: PathFilter = ()
    skip_if_only_changed: PathFilter = ()

    junit: CheckoutPaths = ()
    coverage: Annotated[CoverageConfig, BeforeValidator(_with_a_report)] | None = None
    artifacts: CheckoutPaths = ()
    check_base: bool = True

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        yield from EnvironmentConfig.conflicts(given)
        if "run" in given and "benchmark" in given:
            yield ("benchmark",), "a job has either 'run' or 'benchmark', not both"
        elif "run" in given:
            for key in given.keys() & BenchmarkConfig.model_fields:
                yield (key,), "only a job with 'benchmark' measures; this one has 'run'"
        elif "benchmark" not in given:
            yield (), "a job needs 'run' or 'benchmark'"
        else:
            yield from BenchmarkConfig.conflicts(given)
            for key in given.keys() & {"outputs", "junit", "coverage", "check_base"}:
                yield (key,), "this is for a job with 'run'; this one has 'benchmark'"

    def trigger(self, builds: BuildsConfig) -> Trigger:
        if self.manual:
            return "command"
        return builds.levels.get(self.level, DEFAULT_LEVELS[self.level]) if self.level else "push"

    def is_for_branch(self, branch: str) -> bool:
        return (not self.branches or is_among(branch, self.branches)) and not is_among(branch, self.skip_branches)

    @property
    def has_path_filter(self) -> bool:
        return bool(self.run_if_changed or self.skip_if_only_changed)

    def is_affected_by(self, paths: Sequence[str]) -> bool:
        if self.skip_if_only_changed:
            ignored = set(selected(self.skip_if_only_changed, paths))
            if not (paths := [path for path in paths if path not in ignored]):
                return False
        return not self.run_if_changed or bool(selected(self.run_if_changed, paths))

    def spec(self, name: str) -> JobSpec:
        coverage = self.coverage
        return JobSpec(
            name=name,
            benchmark=self.as_benchmark(),
            timeout_seconds=self.timeout.total_seconds(),
            shm_bytes=self.shm,
            memory_bytes=self.memory,
            junit=self.junit or self._junit_in_command(),
            coverage=coverage
            and CoverageSpec(reports=coverage.report, floor=coverage.floor, patch_floor=coverage.patch_floor),
            **{key: getattr(self, key) for key in _COPIED_TO_SPEC},
        )

    def _junit_in_command(self) -> tuple[str, ...]:
        named = (path for path in _JUNIT_OPTION.findall(self.run or "") if ".." not in path)
        return tuple(dict.fromkeys(path if self.workdir == "." else f"{self.workdir}/{path}" for path in named))


_COPIED_TO_SPEC = (
    *("runs_on", "setup", "run", "submodules", "lfs", "optional", "needs", "outputs", "artifacts"),
    *("gpus", "nodes", "image", "workdir", "env", "secrets", "cache"),
)
