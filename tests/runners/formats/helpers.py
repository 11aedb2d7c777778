"""Ways to read a result as `pacegate results` does, and as the gate does."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from pacegate_runner.formats.metric import Hints
from pacegate_runner.formats.reading import read_output
from pacegate_runner.measure import results
from pacegate_runner.measure.benchmark_process import ProcessRecord
from pacegate_runner.protocol import Benchmark
from tests.support.tools import write_files

RECORDED = Path(__file__).with_name("recorded")
READABLE = sorted({path.name for path in RECORDED.iterdir()} - {"asv-benchmarks.json", "codspeed.txt"})


def recorded(name):
    """What the real tool wrote for a toy benchmark."""
    return (RECORDED / name).read_text(encoding="utf-8")


def read(text, **hints):
    return read_output(text, Hints(**hints))


def values(reading):
    return {each.name: pytest.approx(each.value) for each in reading.metrics}


def gate_run(checkout, output="", written=None, command="bench", **settings):
    """The metrics and failures of a run that printed the output and wrote those files."""
    benchmark = Benchmark(command=command, **settings)
    side = SimpleNamespace(name="head", checkout=checkout, inside=checkout, blame=str)
    results.clear(benchmark, side)
    write_files(checkout, written or {})
    return results.collect(benchmark, side, ProcessRecord(output=output))[:2]
