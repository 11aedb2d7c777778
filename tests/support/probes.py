"""Checks that the bubblewrap and Podman tests share."""

import subprocess
import sys
import uuid
from itertools import pairwise

import psutil

from pacegate_runner.measure.benchmark_process import BenchmarkProcess
from pacegate_runner.protocol import Benchmark
from tests.support.tools import ROOT

# Its clock moves only with its steps. The real one, which all sandboxes share, puts both sides' steps in order.
TURNS = """
import os, subprocess, time, pacegate_bench, pacegate_bench.timing
side, now = open("side").read().strip(), [0.0]
pacegate_bench.timing.perf_counter = lambda: now[0]
for step in pacegate_bench.steps("alone", count=40, warmup=0):
    now[0] += 0.002 if side == "base" else 0.004
    os.write(1, f"step {time.monotonic():020.9f} {side}\\n".encode())
subprocess.run(os.environ["DAEMON"], shell=True)
for step in pacegate_bench.steps("with-daemon", count=3, warmup=0):
    now[0] += 0.1
"""


def marked(mark):
    """The live processes that have the mark in their command line."""
    return [each for each in psutil.process_iter(["cmdline"]) if f"/{mark}" in " ".join(each.info["cmdline"] or ())]


def daemon(mark):
    """Leaves its parent, its session and its environment, and has done so when the command ends."""
    return f"{{ setsid env -i /bin/sh -c 'echo; exec tail -f /dev/null /{mark} >/dev/null 2>&1' & }} | head -n 1"


def new_mark():
    return uuid.uuid4().hex


def check_that_the_gate_works(workshop, monkeypatch, **keys):
    """A single-threaded loop must take turns unpaused, and one with a daemon must be frozen with the daemon."""
    mark, states, turn = new_mark(), [], BenchmarkProcess.turn

    def watched_turn(process, name, *arguments):
        if name == "with-daemon":  # between turns, so both sides are waiting
            states.extend(each.status() for each in marked(mark))
        return turn(process, name, *arguments)

    monkeypatch.setattr(BenchmarkProcess, "turn", watched_turn)
    monkeypatch.setattr("pacegate_runner.measure.gate.FEWEST_PAIRS", 1)
    workshop.land({"bench.py": TURNS, "side": "base\n"})
    workshop.propose({"side": "head\n"})
    benchmark = Benchmark(command=f"python bench.py /{mark}", budget_seconds=1e-6)
    done = workshop.run(benchmark=benchmark, env={"DAEMON": daemon(mark)}, **keys)

    assert done.problem is None, done.log
    assert {each.name: round(each.change, 6) for each in done.result.metrics} == {"alone": -0.5, "with-daemon": 0}
    sides = [line.split()[2] for line in sorted(done.lines) if line.startswith("step ")]
    assert sum(one != other for one, other in pairwise(sides)) > 25, "the sides did not take turns"
    assert set(states) == {"stopped"}
    pairs = done.result.pairs + 1  # the last profiles the slowdown
    assert len(states) == 4 * 6 * pairs  # two benchmarks and two daemons, before each of six turns
    assert marked(mark) == []


_RUNNER = """
import pathlib, sys
from pacegate_runner.protocol import JobSpec
from pacegate_runner.workspace.folders import job_folder
from pacegate_runner.workspace.isolation import Grants, Isolation
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython
from pacegate_runner.workspace.sandbox import open_sandbox
from pacegate_runner.workspace.environment import Side
machine = Machine(MachinePython.find(sys.executable), (), isolation=eval(sys.argv[1]))
spec, watch = JobSpec.model_validate_json(sys.argv[2]), Watchdog(lambda text: print(text, end="", flush=True), 60)
with job_folder(pathlib.Path(sys.argv[3])) as root:
    Side("head", root, machine, {}, watch, open_sandbox(machine, spec, root, watch)).run("it", spec.run)
"""


def kill_a_runner_in_mid_job(workshop, spec):
    """Returns the job's processes that are still there once all that the runner had started have ended."""
    mark = new_mark()
    spec = spec.model_copy(update={"run": f"{daemon(mark)}; echo started; exec tail -f /dev/null /{mark} 2>/dev/null"})
    arguments = repr(workshop.machine.isolation), spec.model_dump_json(), workshop.work_dir
    with subprocess.Popen([sys.executable, "-c", _RUNNER, *arguments], cwd=ROOT, stdout=subprocess.PIPE) as runner:
        assert b"started\n" in iter(runner.stdout.readline, b"")
        runner.kill()
        runner.stdout.read()  # the watchdogs share the pipe
    return marked(mark)
