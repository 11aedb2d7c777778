"""Collects one run's metrics, from its output or from the files that it wrote."""

import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from runners.formats.metric import Hints, Metric, Reading, UnreadableResult
from runners.formats.reading import read_file, read_output, without_repeats
from runners.formats.tools import criterion
from runners.formats.units import convert
from runners.measure.player import Record
from runners.protocol import METRICS_LIMIT, Benchmark
from runners.workspace import folders
from runners.workspace.process import JobProblem
from runners.workspace.side import Side

WALL_TIME = "wall_time"

Run = Mapping[str, Metric]


def clear(benchmark: Benchmark, side: Side) -> None:
    """A file that was committed, or left by the run before, must not pass for this run's."""
    for pattern in benchmark.results:
        for found in folders.glob(side.checkout, pattern):
            try:
                for path in criterion.saved_files(found) if _is_plain(found) and found.is_dir() else [found]:
                    path.unlink(missing_ok=True)
            except OSError as error:
                problem = f"an earlier result in {found.relative_to(side.checkout)} cannot be removed: {error.strerror}"
                raise JobProblem(side.blame(problem)) from error


def collect(benchmark: Benchmark, side: Side, record: Record) -> tuple[Run, Mapping[str, str]]:
    """The metrics by name, and why any benchmark within the run failed."""
    metrics: dict[str, Metric] = {}
    failed: dict[str, str] = {}
    for prefix, reading in _readings(benchmark, side, record.output):
        metrics |= {prefix + metric.name: replace(metric, name=prefix + metric.name) for metric in reading.metrics}
        failed |= {prefix + name: reason for name, reason in reading.failed.items()}
    if benchmark.wall_time:
        metrics[WALL_TIME] = Metric(WALL_TIME, record.seconds, "s", "lower")
    if len(metrics) > METRICS_LIMIT:
        raise UnreadableResult(f"there are more than the limit of {METRICS_LIMIT:,} metrics")
    for reported, name in benchmark.aliases.items():
        if reported in metrics and name not in metrics:
            metrics[name] = replace(metrics.pop(reported), name=name)
    return {name: in_unit(metric, benchmark.limits(name).unit) for name, metric in metrics.items()}, failed


def in_unit(metric: Metric, unit: str | None) -> Metric:
    if unit is None or not metric.unit:
        return replace(metric, unit=unit or metric.unit)
    if (value := convert(metric.value, metric.unit, unit)) is None:
        raise UnreadableResult(f"{metric.name} is in {metric.unit}, which cannot be converted to {unit or 'no unit'}")
    return replace(metric, value=value, unit=unit)


def _readings(benchmark: Benchmark, side: Side, output: str) -> Iterator[tuple[str, Reading]]:
    if not benchmark.results:
        yield "", read_output(output, _hints(benchmark, side.inside, ""))
    for pattern in benchmark.results:
        if not (paths := folders.glob(side.checkout, pattern)):
            raise UnreadableResult(f"it wrote no file {pattern}")
        for path in paths:
            if not _is_plain(path):
                raise UnreadableResult(f"{path.relative_to(side.checkout)} is not a plain file inside the checkout")
        for path in without_repeats(paths):
            name = path.relative_to(side.checkout).as_posix()
            prefix = "" if benchmark.results == (name,) else f"{name}:"
            try:
                reading = read_file(path, _hints(benchmark, side.inside, prefix))
            except UnreadableResult as error:
                raise UnreadableResult(str(error).replace(str(path), name)) from error
            if not reading.metrics and not reading.failed:
                raise UnreadableResult(f"{name} holds no metric")
            yield prefix, reading


def _hints(benchmark: Benchmark, checkout: Path, prefix: str) -> Hints:
    names = {**{name: name for name in benchmark.metrics}, **benchmark.aliases}
    directions = {
        reported: benchmark.limits(name).better for reported, name in names.items() if name in benchmark.metrics
    }
    better = {name.removeprefix(prefix): direction for name, direction in directions.items() if direction}
    return Hints(better, benchmark.other_metrics.better, benchmark.patterns, checkout=str(checkout))


def _is_plain(path: Path) -> bool:
    """Neither a link nor a pipe, and nor is any of criterion's files that would be read along with it."""
    if folders.is_folder(path):
        return not any(entry.is_symlink() for entry in folders.walk(path))
    with suppress(OSError):
        return stat.S_ISREG(path.lstat().st_mode) and not path.with_name("benchmark.json").is_symlink()
    return False
