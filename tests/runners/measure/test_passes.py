"""Loops that the script leaves by itself or runs again, under the gate."""

from collections import Counter

import pytest

from pacegate_runner.formats.tools.hf_trainer import CALLBACK_NOTICE

pytestmark = pytest.mark.long

# What the script does first decides how the sides alternate.
HANDOFF = "OPTIONS = {}\n"
WHOLE_RUNS = "OPTIONS = {'workers': 1}\n"
QUEUED = "OPTIONS = {'sync': int}\n"
FROZEN = "import _thread, time; _thread.start_new_thread(time.sleep, (1e6,)); OPTIONS = {}\n"
IDS = "handoff", "frozen", "whole", "queued"
NOTE = "def note(text): print(SIDE, text, file=open(os.environ['SHARED'] + '/trace', 'a'))\n"


@pytest.fixture
def pair(gate, monkeypatch):
    """Runs a single pair."""
    monkeypatch.setattr("pacegate_runner.measure.gate.MOST_PAIRS", 1)
    monkeypatch.setattr("pacegate_runner.measure.gate.Gate._past_budget", lambda *_: None)
    return gate


def rates(result):
    assert result.problem is None, result.log_tail
    return {each.name: pytest.approx((each.samples.base[0], each.samples.head[0])) for each in result.metrics}


def uneven(result):
    return [note for note in result.notes if "fewer steps" in note]


@pytest.mark.parametrize("way", [HANDOFF, FROZEN, WHOLE_RUNS, QUEUED], ids=IDS)
@pytest.mark.parametrize(
    "loop",
    [
        "zip(steps(), range(47))",
        "zip(range(47), steps())",
        "(kept := zip(steps(), range(47)))",
        "steps(iter(range(47)))",
    ],
)
def test_a_loop_that_ends_by_itself_has_the_rate_of_its_finished_steps(pair, way, loop):
    script = f"""
steps = lambda *loader: pacegate_bench.steps(*loader, **OPTIONS)
for _ in {loop}: spend(COST)
spend(1e6)
"""
    result = pair(way + script, "COST = 1", "COST = 2")

    assert rates(result) == {"throughput": (1000, 500)}
    assert not uneven(result)


@pytest.mark.parametrize(("way", "length"), [(HANDOFF, 3), (FROZEN, 1000), (WHOLE_RUNS, 90), (QUEUED, 8)], ids=IDS)
def test_training_and_validation_in_each_of_many_epochs_are_two_metrics_on_one_budget(pair, tmp_path, way, length):
    script = f"""
for epoch in range(12):
    for name in ("train", "validate"):
        for _ in zip(pacegate_bench.steps(name, **OPTIONS), range({length})):
            spend(COST if name == "train" else 4); note(name)
        spend(1e5)
"""
    result = pair(way + NOTE + script, "COST = 1", "COST = 2")

    assert rates(result) == {"train": (1000, 500), "validate": (250, 250)}
    assert not uneven(result)
    done = Counter((tmp_path / "trace").read_text().splitlines())
    assert done["base train"] == done["head train"] < 600


def test_a_slowdown_in_a_later_pass_is_seen(pair):
    script = "for cost in (1, COST):\n  for _ in pacegate_bench.steps(): spend(cost)"
    (metric,) = pair(script, "COST = 1", "COST = 2").metrics

    assert metric.samples.head[0] < 0.8 * metric.samples.base[0]


@pytest.mark.parametrize(
    ("way", "side"), [(HANDOFF, "head"), (FROZEN, "base"), (WHOLE_RUNS, "head"), (QUEUED, "head")], ids=IDS
)
@pytest.mark.parametrize(("count", "leaving"), [("None", "break"), ("40 if SIDE == SHORT else 150", "pass")])
def test_a_side_that_stops_before_the_slow_steps_is_named_and_looks_no_faster(pair, way, side, count, leaving):
    script = f"""
SHORT = "{side}"
for step in pacegate_bench.steps(count={count}, **OPTIONS):
    if SIDE == SHORT and step.number == 45: {leaving}
    spend(1 if step.number < 45 else 5)
"""
    result = pair(way + script)

    assert rates(result) == {"throughput": (1000, 1000)}
    assert uneven(result)[0].startswith(f"The {side} did fewer steps of throughput")


@pytest.mark.parametrize(("way", "side"), [(HANDOFF, "head"), (HANDOFF, "base"), (WHOLE_RUNS, "base")], ids=[*"123"])
@pytest.mark.parametrize(
    ("number", "leaving", "expected"),
    [(30, "1 / 0", "exited with status 1"), (30, "os._exit(0)", "loop early"), (2, "break", "before a step was timed")],
)
def test_a_crash_or_a_loop_without_a_timed_step_is_blamed_on_its_side(pair, way, side, number, leaving, expected):
    script = f"""
for step in pacegate_bench.steps(**OPTIONS):
    spend(1)
    if SIDE == "{side}" and step.number == {number}: {leaving}
"""
    result = pair(way + script)

    assert expected in result.problem
    assert result.problem.startswith("on the base alone") == (side == "base")
    assert not any(metric.comparison for metric in result.metrics)


def test_running_out_of_memory_in_a_step_falls_back_to_whole_runs(pair):
    script = """
import fcntl
memory = open(os.environ["SHARED"] + "/gpu", "w")
for step in pacegate_bench.steps():
    try:
        fcntl.flock(memory, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise MemoryError
    spend(1)
"""
    result = pair(script)

    assert rates(result) == {"throughput": (1000, 1000)}
    assert "did not fit side by side" in result.notes[0]


def test_the_trainers_saved_speed_is_not_judged_once_its_callback_takes_turns(pair):
    script = f"""
import json
print({CALLBACK_NOTICE!r})
for step in pacegate_bench.steps(): spend(1)
json.dump({{"train_runtime": 9, "train_samples_per_second": 5, "eval_runtime": 2}}, open("all_results.json", "w"))
"""
    assert rates(pair(script, results="all_results.json")) == {"eval_runtime": (2, 2)}
