import sys
from datetime import timedelta

import pytest

from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.measure import planner
from pacegate_runner.measure.gate import Gate
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython
from tests.support.tools import write_files

# Benchmarks in these tests run on a clock of their own, which only their steps move.
COUNTED_TIME = """
import os, sys, pacegate_bench, pacegate_bench.timing
now = [0.0]
pacegate_bench.timing.perf_counter = lambda: now[0]
def spend(milliseconds): now[0] += milliseconds / 1000
from side import *
"""


@pytest.fixture(scope="session")
def python():
    return MachinePython.find(sys.executable)


@pytest.fixture
def gate(tmp_path, python, monkeypatch):
    """Runs `script` on two sides, whose `side.py` differ."""
    monkeypatch.setattr(planner, "_FIRST_SECONDS", 0.05)

    def run(script, base="", head="", budget=timedelta(minutes=5), evidence=None, log=lambda text: None, **job):
        watch, machine, sides = Watchdog(log, 200), Machine(python, ()), []
        for name, constants in (("base", base), ("head", head)):
            sides.append(Side(name, tmp_path, machine, {"SHARED": str(tmp_path)}, watch))
            write_files(
                sides[-1].checkout, {"bench.py": COUNTED_TIME + script, "side.py": f"SIDE = '{name}'\n{constants}"}
            )
        config = JobConfig.model_validate({"benchmark": "python bench.py", **job}).model_copy(update={"budget": budget})
        benchmark = config.as_benchmark().model_copy(update={"evidence": evidence} if evidence else {})
        return Gate(benchmark, *sides, machine).run()

    return run
