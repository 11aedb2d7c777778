"""Collects one run's metrics, from its output or from the files that it wrote."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pacegate_runner.formats import saved
from pacegate_runner.formats.advice import why_no_metric
from pacegate_runner.formats.metric import Hints, Metric, Reading, UnreadableResult
from pacegate_runner.formats.reading import joined, read_file, read_output
from pacegate_runner.formats.tools import hf_trainer, pytest_codspeed
from pacegate_runner.formats.units import convert
from pacegate_runner.measure.benchmark_process import ProcessRecord
from pacegate_runner.protocol import METRICS_LIMIT, Benchmark, Better
from pacegate_runner.workspace import folders
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.process import JobProblem

WALL_TIME = "wall_time"
_GO_PROCESSORS = re.compile(r"(?:GOMAXPROCS=|(?<!\S)--?(?:test\.)?cpu[= ])['\"]?([\d,]++)")

Run = Mapping[str, Metric]


class Collected(NamedTuple):
    metrics: Run
    failed: Mapping[str, str]  # benchmarks within the run that failed, with the reason
    left_out: Sequence[str]  # incidental numbers
    unwritten: Sequence[str]  # the `results` patterns that match no file


def clear(benchmark: Benchmark, side: Side) -> None:
    """Delete result files before a run, so that a committed or leftover file is not read as this run's."""
    for pattern in benchmark.results or pytest_codspeed.SAVED:
        for found in folders.glob(side.checkout, pattern):
            try:
                for path in saved.results_in(found) if _is_plain(found) and found.is_dir() else [found]:
                    path.unlink(missing_ok=True)
            except OSError as error:
                problem = f"an earlier result in {found.relative_to(side.checkout)} cannot be removed: {error.strerror}"
                raise JobProblem(side.blame(problem)) from error


def collect(benchmark: Benchmark, side: Side, record: ProcessRecord) -> Collected:
    benchmark = benchmark.on(side.name)
    files = {pattern: folders.glob(side.checkout, pattern) for pattern in benchmark.results}
    unwritten = [pattern for pattern, paths in files.items() if not paths]
    if files and len(unwritten) == len(files):
        raise UnreadableResult(f"it wrote no file {unwritten[0]}")
    if files:
        reading = joined(_file_readings(benchmark, side, files))
    else:
        reading = read_output(record.output, _hints(benchmark, side, ""))
    if not benchmark.wall_time and (cause := why_no_metric(reading)):
        raise UnreadableResult(cause)
    metrics = {metric.name: metric for metric in reading.metrics}
    if files and hf_trainer.CALLBACK_NOTICE in record.output:
        metrics = {name: metric for name, metric in metrics.items() if not hf_trainer.is_about_whole_run(name)}
    failed = {name: reason for name, reason in reading.failed.items() if benchmark.limits(name).gate}
    if benchmark.wall_time:
        metrics[WALL_TIME] = Metric(WALL_TIME, record.seconds, "s", "lower")
    if len(metrics) > METRICS_LIMIT:
        raise UnreadableResult(f"there are more than the limit of {METRICS_LIMIT:,} metrics")
    for reported, name in benchmark.aliases.items():
        if reported in metrics and name not in metrics:
            metrics[name] = replace(metrics.pop(reported), name=name)
    for name, rate in record.rates.items():
        if rate is None:
            metrics.pop(name, None)
        elif name in metrics and metrics[name].unit.endswith("/s"):
            metrics[name] = replace(metrics[name], value=rate)
    run = {name: in_unit(metric, benchmark.limits(name).unit) for name, metric in metrics.items()}
    return Collected(run, failed, reading.left_out, unwritten)


def in_unit(metric: Metric, unit: str | None) -> Metric:
    if unit is None or not metric.unit:
        return replace(metric, unit=unit or metric.unit)
    if (value := convert(metric.value, metric.unit, unit)) is None:
        raise UnreadableResult(f"{metric.name} is in {metric.unit}, which cannot be converted to {unit or 'no unit'}")
    return replace(metric, value=value, unit=unit)


def _file_readings(benchmark: Benchmark, side: Side, files: Mapping[str, list[Path]]) -> Iterator[tuple[str, Reading]]:
    for pattern, paths in files.items():
        for path in paths:
            if not _is_plain(path):
                raise UnreadableResult(f"{path.relative_to(side.checkout)} is not a plain file inside the checkout")
        for path in saved.to_read(paths):
            name = path.relative_to(side.checkout).as_posix()
            is_bare = benchmark.results == (name,) or saved.is_named_by_run(path)
            prefix = "" if is_bare else f"{name if name == pattern else saved.stable_name(name)}:"
            try:
                reading = read_file(path, _hints(benchmark, side, prefix))
            except UnreadableResult as error:
                raise UnreadableResult(str(error).replace(str(path), name)) from error
            if cause := why_no_metric(reading):
                raise UnreadableResult(f"{name}: {cause}")
            # Under pytest-xdist, each process saves a file, though it may have had no benchmark to run.
            if not (reading.metrics or reading.failed or saved.is_named_by_run(path)):
                raise UnreadableResult(f"{name} holds no metric")
            metrics = tuple(replace(metric, name=prefix + metric.name) for metric in reading.metrics)
            failed = {prefix + each: reason for each, reason in reading.failed.items()}
            yield name, Reading(metrics, failed, left_out=tuple(prefix + each for each in reading.left_out))


def _hints(benchmark: Benchmark, side: Side, prefix: str) -> Hints:
    def better(reported: str) -> Better | None:
        limits = benchmark.configured(benchmark.aliases.get(prefix + reported, prefix + reported))
        return limits.better if limits else None

    def files(pattern: str) -> list[Path]:
        return [path for path in folders.glob(side.checkout, pattern) if _is_plain(path) and not path.is_dir()]

    return Hints(
        better,
        benchmark.other_metrics.better,
        benchmark.patterns,
        checkout=str(side.inside),
        files=files,
        processors=_processors(benchmark.command),
        named=[name.removeprefix(prefix) for name in (*benchmark.metrics, *benchmark.aliases)],
    )


def _processors(command: str) -> set[int]:
    """Return the GOMAXPROCS values that the command sets, or else this machine's CPU count."""
    given = {int(count) for listed in _GO_PROCESSORS.findall(command) for count in listed.split(",") if count}
    return given or {len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1}


def _is_plain(path: Path) -> bool:
    """Whether the path is safe to read: no symlink or pipe, in it or in the criterion file that is read with it."""
    if folders.is_folder(path):
        return not any(entry.is_symlink() for entry in folders.walk(path))
    with suppress(OSError):
        return stat.S_ISREG(path.lstat().st_mode) and not path.with_name("benchmark.json").is_symlink()
    return False
