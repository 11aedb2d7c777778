"""Pairs and turns, with real processes."""

import fcntl
import os
import re
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from itertools import groupby
from types import SimpleNamespace

import psutil
import pynvml
import pytest

from pacegate_runner.measure.device_ready import alone_on
from pacegate_runner.measure.monitor import Monitor
from pacegate_runner.protocol import Evidence, Samples
from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.process import JobProblem, Stopped, Watchdog

TRACE = """
def note(text):
    with open(os.environ["SHARED"] + "/trace", "a") as file:
        file.write(f"{SIDE} {os.getpid()} {text}\\n")
"""


def trace(tmp_path):
    return [line.split() for line in (tmp_path / "trace").read_text().splitlines()]


def changes(result):
    assert result.problem is None, result.log_tail
    return {metric.name: metric.change for metric in result.metrics}


def test_the_sides_take_turns_over_the_same_steps_and_periodic_work_counts_in_full(gate, tmp_path):
    script = (
        TRACE + "for step in pacegate_bench.steps():\n  note(step.number); spend(2 + EXTRA * (step.number % 50 == 49))"
    )
    result = gate(script, "EXTRA = 0", "EXTRA = 10")

    assert not result.passed
    assert changes(result)["throughput"] == pytest.approx(1 / 1.1 - 1, abs=0.02)
    last_steps = {(side, pid): step for side, pid, step in trace(tmp_path)}
    assert len(last_steps) == 2 * result.pairs
    assert sorted(step for (side, _), step in last_steps.items() if side == "base") == sorted(
        step for (side, _), step in last_steps.items() if side == "head"
    )
    assert len(list(groupby(side for side, *_ in trace(tmp_path)))) > 3 * result.pairs


WATCHER = """
import subprocess, psutil
child = subprocess.Popen(["sh", "-c", "tail -f /dev/null; :"])
daemon = subprocess.check_output("setsid tail -f /dev/null >/dev/null & echo $!", shell=True)
for step in pacegate_bench.steps(count=3):
    spend(100)
    with open(f"{os.environ['SHARED']}/{SIDE}.pids", "w") as file:
        print(os.getpid(), int(daemon), *(each.pid for each in psutil.Process().children(recursive=True)), file=file)
    other = f"{os.environ['SHARED']}/{'base' if SIDE == 'head' else 'head'}.pids"
    if step.number > 5:
        note(",".join(psutil.Process(int(pid)).status() for pid in open(other).read().split()))
"""


@pytest.mark.long
def test_the_waiting_side_is_frozen_with_its_children_and_daemons(gate, tmp_path):
    assert changes(gate(TRACE + WATCHER)) == {"throughput": 0}
    states = [line[2].split(",") for line in trace(tmp_path)]
    assert {state for each in states for state in each} == {"stopped"}
    assert max(map(len, states)) == 4


@pytest.mark.long
def test_loops_of_one_thread_hand_off_every_few_steps_and_are_never_pinned_while_they_step(gate, tmp_path):
    script = TRACE + "for step in pacegate_bench.steps(count=60): note(len(os.sched_getaffinity(0))); spend(2)"

    assert changes(result := gate(script)) == {"throughput": pytest.approx(0)}
    assert len(list(groupby(side for side, *_ in trace(tmp_path)))) > 40 * result.pairs
    assert {cores for *_, cores in trace(tmp_path)} == {str(len(os.sched_getaffinity(0)))}


@pytest.mark.long
@pytest.mark.parametrize(
    "background", ["threading.Thread(target=threading.Event().wait, daemon=True).start()", "child()"]
)
def test_a_side_that_starts_a_thread_or_child_in_mid_loop_is_frozen_from_then_on(gate, tmp_path, background):
    script = f"""
import psutil, subprocess, threading
child = lambda: subprocess.Popen(["tail", "-f", "/dev/null"])
started = os.environ["SHARED"] + "/started"
for step in pacegate_bench.steps(count=60):
    spend(2)
    if SIDE == "head" and step.number == 30:
        {background}
        print(os.getpid(), file=open(started, "w"))
    if SIDE == "base" and step.number > 40:
        note(f"{{step.number}} {{psutil.Process(int(open(started).read())).status()}}")
"""
    assert changes(result := gate(TRACE + script)) == {"throughput": pytest.approx(0)}
    assert [line[2:] for line in trace(tmp_path)] == [[str(step), "stopped"] for step in range(41, 65)] * result.pairs


@pytest.mark.long
def test_a_benchmark_with_background_workers_takes_long_whole_runs(gate, tmp_path):
    script = """
import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
for step in pacegate_bench.steps():
    note(step.number); spend(2)
"""
    result = gate(TRACE + script)

    assert result.notes == ("The benchmark has background workers, so the sides took whole runs instead of turns.",)
    stretches = [len(list(steps)) for _, steps in groupby(pid for _, pid, _ in trace(tmp_path))]
    assert len(stretches) == 2 * result.pairs
    assert min(stretches) > 200


@pytest.mark.long
def test_two_processes_that_do_not_fit_fall_back_to_whole_runs(gate):
    script = """
import fcntl
try:
    fcntl.flock(memory := open(os.environ["SHARED"] + "/gpu", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    sys.exit("torch.OutOfMemoryError: CUDA out of memory")
for step in pacegate_bench.steps():
    spend(COST)
"""
    result = gate(script, "COST = 4", "COST = 5")

    assert changes(result)["throughput"] == pytest.approx(-0.2)
    assert "did not fit side by side" in result.notes[0]


@pytest.mark.long
def test_a_command_without_the_kit_runs_whole_in_balanced_random_order(gate, tmp_path):
    result = gate(
        TRACE + "note('starts'); print('took', COST, 'ms'); note('ends')",
        "COST = 990",
        "COST = 1100",
        metrics={"time": {"pattern": r"took (\d+) ms"}},
    )

    assert changes(result)["time"] == pytest.approx(1 / 9)
    lines = trace(tmp_path)
    assert [line[2] for line in lines] == ["starts", "ends"] * 8
    assert sorted(line[0] for line in lines[:8:4]) == sorted(line[0] for line in lines[8::4]) == ["base", "head"]


@pytest.mark.long
def test_a_decided_loop_gives_its_time_to_the_undecided_and_a_new_loop_is_shown(gate, tmp_path):
    script = """
def spend(milliseconds): now[0] += round(milliseconds) / 1024  # exact in binary, so every process agrees
if SIDE == "head":
    for step in pacegate_bench.steps("new"): spend(5)
for step in pacegate_bench.steps("steady"): spend(5); note("steady")
for step in pacegate_bench.steps("slowed"): spend(COST)
"""
    result = gate(TRACE + script, "COST = 5", "COST = 10")

    assert changes(result) == {"new": None, "steady": pytest.approx(0), "slowed": pytest.approx(-0.5)}
    assert [len(metric.samples.head) for metric in result.metrics[1:]] == [3, result.pairs]
    last_process = trace(tmp_path)[-1][1]
    assert sum(pid == last_process for _, pid, _ in trace(tmp_path)) == 6  # the warm-up and one step


@pytest.mark.long
def test_the_budget_ends_an_unclear_comparison_after_three_pairs(gate):
    script = TRACE + "note(''); runs = open(os.environ['SHARED'] + '/trace').read().count(SIDE)\n"
    script += "pacegate_bench.report('rate', 100 - SWING * (-1) ** runs, better='higher')"
    result = gate(script, "SWING = 0", "SWING = 20", budget=timedelta(microseconds=1))

    assert (result.passed, result.pairs, result.metrics[0].comparison.finding) == (True, 3, "inconclusive")


@pytest.mark.long
def test_a_threshold_missed_within_noise_adds_pairs_first(gate):
    script = TRACE + "note(''); runs = open(os.environ['SHARED'] + '/trace').read().count(SIDE)\n"
    script += "pacegate_bench.report('rate', (99.5, 95)[runs % 2] if runs < 9 else 125, better='higher')"
    result = gate(script, metrics={"rate": {"threshold": 100}})

    assert (result.passed, result.pairs) == (True, 10)


@pytest.mark.long
@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (0, 3, "the benchmark exited with status 3"),
        (3, 0, "on the base alone, without this change, the benchmark exited with status 3"),
    ],
)
def test_a_crash_is_blamed_on_its_side_and_shows_the_numbers_that_were_read(gate, base, head, expected):
    script = """
pacegate_bench.report("top1", 76.5, unit="%", better="higher")
for step in pacegate_bench.steps():
    spend(5)
    if step.number == 7 and STATUS:
        print("last words"); sys.exit(STATUS)
"""
    result = gate(script, f"STATUS = {base}", f"STATUS = {head}")

    assert result.problem == expected
    assert (result.metrics[0].name, result.metrics[0].head) == ("top1", 76.5)
    assert result.repairs_base == bool(result.metrics[0].comparison) == bool(base)
    assert "last words" in result.log_tail


@pytest.mark.long
def test_a_crash_of_both_sides_is_not_the_bases_alone(gate):
    assert gate("sys.exit(1)").problem.startswith("the benchmark exited with status 1")


@pytest.mark.long
def test_breaking_out_of_the_loop_is_explained(gate):
    assert "left a pacegate_bench.steps loop early" in gate("for step in pacegate_bench.steps(): break").problem


@pytest.mark.long
def test_result_files_prefix_their_metrics_convert_units_and_are_never_stale(gate):
    script = """
import json
for name in FILES:
    json.dump([{"name": "step", "value": VALUE, "unit": UNIT}], open(name, "w"))
"""
    result = gate(
        script,
        "FILES = 'a.json', 'b.json'; VALUE = 990; UNIT = 'ns'",
        "FILES = 'a.json', 'b.json'; VALUE = 1.1; UNIT = 'µs'",
        results=["*.json"],
    )
    assert changes(result) == {"a.json:step": pytest.approx(1 / 9), "b.json:step": pytest.approx(1 / 9)}


@pytest.mark.long
def test_a_result_file_from_an_earlier_run_does_not_count(gate):
    script = TRACE + "note('')\nif open(os.environ['SHARED'] + '/trace').read().count(SIDE) == 1:\n"
    script += """    open("out.json", "w").write('[{"name": "step", "value": 1, "unit": "ms"}]')"""
    assert "it wrote no file out.json" in gate(script, results="out.json").problem


@pytest.mark.long
def test_a_result_folder_from_an_earlier_run_does_not_count(gate):
    script = (
        TRACE
        + """
note("")
if open(os.environ["SHARED"] + "/trace").read().count(SIDE) == 1:
    os.makedirs("criterion/sort/new")
    open("criterion/sort/new/benchmark.json", "w").write('{"full_id": "sort", "throughput": null}')
    open("criterion/sort/new/estimates.json", "w").write('{"median": {"point_estimate": 5}}')
"""
    )
    assert "a folder with no results" in gate(script, results="criterion").problem


@pytest.mark.long
def test_a_failed_torch_benchmark_is_profiled_and_names_the_new_sync(gate, monkeypatch):
    monkeypatch.setattr("pacegate_runner.measure.gate.FEWEST_PAIRS", 1)  # each start of torch takes seconds
    script = """
import torch
torch.set_num_threads(1)
for step in pacegate_bench.steps(count=3):
    total = torch.ones(8).sum()
    spend(total.item() if SIDE == "head" else 4)
"""
    earlier = Evidence(builds=1, samples={"throughput": Samples(base=[250] * 3, head=[125] * 3)})
    result = gate(script, budget=timedelta(microseconds=1), evidence=earlier)

    assert not result.passed
    assert ("aten::item", 0, 1) in [(each.name, each.base_calls, each.head_calls) for each in result.profile]


@pytest.mark.long
def test_one_benchmark_at_a_time_on_a_device(tmp_path):
    def stop_once_told(text):
        assert text == "» Waiting for another benchmark on GPU-1\n"
        watch.stop.set()

    watch = Watchdog(stop_once_told, 60)
    with (tmp_path / "pacegate-GPU-1.lock").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with alone_on([Gpu("GPU-0", "H200")], watch):
            assert not watch.stop.is_set()
        with pytest.raises(Stopped), alone_on([Gpu("GPU-1", "H200")], watch):
            pytest.fail("measured on a device that is taken")


def test_clocks_heat_throttling_and_foreign_processes_are_recorded(monkeypatch):
    """NVML's answers are stood in for; the names of its functions and constants are real."""
    loads, clocks = iter([0, 99, 99]), iter([1980, 1400])
    answers = {
        "nvmlDeviceGetHandleByUUID": lambda uuid: uuid,
        "nvmlDeviceGetTemperature": lambda *_: 88,
        "nvmlDeviceGetCurrentClocksThrottleReasons": lambda _: (
            pynvml.nvmlClocksThrottleReasonSwPowerCap | pynvml.nvmlClocksThrottleReasonHwThermalSlowdown
        ),
        "nvmlDeviceGetUtilizationRates": lambda _: SimpleNamespace(gpu=next(loads)),
        "nvmlDeviceGetClockInfo": lambda *_: next(clocks),
        "nvmlDeviceGetComputeRunningProcesses": lambda _: ["someone"],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, name, answer)
    monitor = Monitor([Gpu("GPU-0", "H200")])
    monitor.look_for_others()
    for _ in range(3):
        monitor.sample()

    found = monitor.conditions
    assert (found.clock_mhz, found.celsius, found.throttling, found.foreign_processes) == (
        (1400, 1980),
        88,
        ("heat",),
        1,
    )


@pytest.mark.long
def test_slow_steps_still_reach_periodic_work_and_few_steps_are_reported(gate):
    result = gate(
        "for step in pacegate_bench.steps(): spend(400 + EXTRA * (step.number % 50 == 49))", "EXTRA = 0", "EXTRA = 4000"
    )

    assert not result.passed
    assert result.notes[0].startswith("The budget allowed under 100 steps a process")


@pytest.mark.long
def test_a_renamed_loop_is_measured_in_full(gate):
    script = "for step in pacegate_bench.steps('same'): spend(50)\n"
    script += "for step in pacegate_bench.steps(NAME): spend(50 + EXTRA * (step.number % 10 == 0))"
    result = gate(script, "NAME = 'old'; EXTRA = 0", "NAME = 'new'; EXTRA = 125", metrics={"new": {"was": "old"}})

    assert changes(result)["new"] == pytest.approx(-0.2, abs=0.01)


@pytest.mark.long
@pytest.mark.parametrize(("indent", "expected"), [("", "two loops are named throughput"), ("    ", "ran at once")])
def test_loops_of_two_processes_that_cannot_be_told_apart_are_refused(gate, indent, expected):
    script = f"""
import subprocess
for step in pacegate_bench.steps():
    spend(50)
{indent}subprocess.run([sys.executable, "-c", "import pacegate_bench; list(pacegate_bench.steps())"])
"""
    with pytest.raises(JobProblem, match=expected):
        gate(script)


@pytest.mark.long
def test_a_rate_of_zero_is_no_measurement(gate):
    assert "did no work" in gate("pacegate_bench.report('rate', 0, unit='images/s', better='higher')").problem


@pytest.mark.long
def test_a_frozen_process_does_not_outlive_a_killed_runner():
    script = """
import os, pathlib
from pacegate_runner.workspace.process import Process, Watchdog
process = Process(["tail", "-f", "/dev/null"], pathlib.Path(), os.environ, Watchdog(print, 60))
process.tree.freeze()
print(process.tree.root, flush=True)
os.kill(os.getpid(), 9)
"""
    # This returns when the watchdog, which shares the pipe, has done its work.
    pid = int(subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE).stdout)
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(pid).status() != psutil.STATUS_STOPPED


@pytest.mark.long
@pytest.mark.parametrize("steps", ["range(3)", "pacegate_bench.steps(count=3)"])
def test_output_is_logged_under_the_side_that_printed_it(gate, steps):
    script = f"print('said by', SIDE)\nfor step in {steps}: spend(9); print('said by', SIDE)\nprint('said by', SIDE)\n"
    log = []
    result = gate(script + "pacegate_bench.report('top1', 1, better='higher')", log=log.append)

    sections = re.findall(r"^» On the (\w+):\n([^»]*)", "".join(log), re.MULTILINE)
    assert len(sections) == 2 * result.pairs
    assert all(set(re.findall(r"said by (\w+)", text)) == {side} for side, text in sections)
    assert len({text.count("said by") for _, text in sections}) == 1
