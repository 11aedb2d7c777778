"""Conversations about a suite of benchmarks: its config, what is retired or repaired, and its report."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacegate_bot.messages.build.quantities import short_names
from pacegate_runner.metric_patterns import entry_for
from tests.support.scene import config


def go(**times):
    return {"out": "".join(f"Benchmark{name} 100 {time} ns/op\n" for name, time in times.items())}


@pytest.fixture
def opened(make_scene):
    def open_pull(base, head, **keys):
        files = {"OWNERS": "approvers: [ana]", **config(suite={"benchmark": "cat out", **keys}), **base}
        scene = make_scene(files, run_jobs=True)
        scene.open("bo", {**head, "touched": ""})
        return scene

    return open_pull


def last_build(scene):
    return scene.said("CI MESSAGE")[-1]


@pytest.mark.parametrize(
    ("name", "winner"),
    [
        ("decode", "decode"),
        ("decode[8]", "decode[?]"),
        ("decode8", "dec*"),
        ("decode:cpu_time", "*:cpu_time"),
        ("x", None),
    ],
)
def test_an_exact_name_wins_then_the_longest_pattern_and_brackets_are_literal(name, winner):
    keys = ["dec*", "decode[?]", "*:cpu_time", "decode"]
    assert entry_for(name, {key: key for key in keys}) == winner


@given(st.sets(st.tuples(st.sampled_from(["a.py::", "b" * 80 + ".py::", ""]), st.integers(0, 2), st.integers(0, 150))))
def test_shortened_names_are_all_different(parts):
    names = {f"{path}test_{'x' * length}[{parameter}]" for path, parameter, length in parts}
    shortened = set(short_names(names).values())
    assert len(shortened) == len(names)


def test_long_names_keep_what_tells_them_apart():
    names = [f"tests/{'deep/' * 20}t.py::test_{'x' * 90}[{kind}-{'y' * 90}]" for kind in ("str", "int")]
    assert ["[str-" in each for each in short_names(names).values()] == [True, False]
    assert short_names([f"{'d' * 60}.py::test_a[8]"]).popitem()[1] == "test_a[8]"


@pytest.mark.long
def test_patterns_set_tolerances_and_leave_metrics_unjudged(opened):
    metrics = {"BenchmarkDec*": {"tolerance": "30%"}, "*Noisy*": {"gate": False}, "Benchmork*": {"tolerance": "1%"}}
    base = go(Decode=100, Noisy=100, NoisyToo=5, Plain=100)
    report = last_build(opened(base, go(Decode=120, Noisy=900, Plain=100), metrics=metrics))

    assert "BUILD PASSED\n\n**2 unchanged, 1 not judged**" in report
    assert "|  | suite BenchmarkNoisy:ns/op | 900 ns/op | not judged | 100 | 9× slower |" in report
    assert "pattern Benchmork\\* matches no metric" in report


@pytest.mark.long
def test_a_pattern_with_a_threshold_holds_each_match_to_it_and_must_match(opened):
    report = last_build(opened(go(A=5, B=50), {}, metrics={"Benchmark*": {"threshold": 10}}))
    assert "**suite BenchmarkB:ns/op is over its threshold**" in report
    assert "BUILD FAILED" in last_build(opened(go(A=5), {}, metrics={"Benchmork*": {"threshold": 10}}))


@pytest.mark.long
def test_a_retired_benchmark_is_accepted_and_the_rest_is_still_compared(opened):
    scene = opened(go(Kept=50, Old=70), go(Kept=50))
    assert "**1 unchanged, 1 no longer measured**" in last_build(scene)
    assert "If that benchmark is retired on purpose, an approver can `/accept-perf REASON`" in last_build(scene)
    scene.comment("bo", "/accept-perf it is gone")
    assert scene.status[0] == "failure"
    scene.comment("ana", "/accept-perf it is gone")
    assert "The retirement of `BenchmarkOld:ns/op` was accepted by `ana`" in last_build(scene)
    assert scene.check_runs[-1] == ("pacegate/suite", "success")

    scene.push(go(Kept=80))
    assert "**suite is 60% slower than `main`**" in last_build(scene)
    assert scene.status[0] == "failure"


@pytest.mark.long
@pytest.mark.parametrize("later", [{"less": go(B=9)["out"]}, go(A=5, B=5, C=5)])
def test_accepting_a_retirement_covers_nothing_else(opened, later):
    """With the patch, the suite reads another file, which the base then changes."""
    scene = opened(
        {**go(A=5, B=5), "less": go(B=5)["out"]}, {"new": ""}, benchmark="test -f new && cat less || cat out"
    )
    scene.comment("ana", "/accept-perf A is gone")
    assert scene.status[0] == "pending"
    scene.land(later)
    scene.comment("ana", "/test suite")

    assert scene.status[0] == "failure"


@pytest.mark.long
def test_the_repair_of_one_benchmark_is_accepted_and_the_others_are_still_compared(opened):
    broken = {"run.sh": "echo BenchmarkA 100 50 ns/op; exit 1"}
    scene = opened(broken, {"run.sh": "echo BenchmarkA 100 75 ns/op; echo BenchmarkB 1 2 ns/op"}, benchmark="sh run.sh")
    assert "**suite BenchmarkA:ns/op is 50% slower than `main`**" in last_build(scene)

    scene.push({"run.sh": "echo BenchmarkA 100 50 ns/op; echo BenchmarkB 1 2 ns/op"})
    assert "**1 unchanged, 1 not compared**" in last_build(scene)
    assert "If it fixes the benchmark, an approver can `/accept-perf REASON`" in last_build(scene)
    scene.comment("ana", "/accept-perf B crashed")
    assert "BUILD PASSED" in last_build(scene)


@pytest.mark.long
@pytest.mark.parametrize(("threshold", "status"), [(9, "pending"), (1, "failure")])
def test_the_repair_of_the_bases_setup_is_accepted_but_not_a_missed_threshold(opened, threshold, status):
    metrics = {"BenchmarkA:ns/op": {"threshold": threshold}}
    scene = opened(go(A=5), {"fixed": ""}, setup="test -f fixed", metrics=metrics)
    assert "on the base alone, without this change, its setup exited with status 1" in last_build(scene)
    scene.comment("ana", "/accept-perf fixed")
    assert scene.status[0] == status


@pytest.mark.long
def test_a_crash_of_the_head_cannot_be_accepted_even_if_the_base_crashes_too(opened):
    scene = opened({}, {}, benchmark="echo BenchmarkA 1 2 ns/op; exit 1")
    scene.comment("ana", "/accept-perf main is broken")
    assert scene.said("A crash with this change cannot be accepted")


def printed(unit, **values):
    lines = (json.dumps({"name": name, "value": value, "unit": unit}) for name, value in values.items())
    return {"out": "".join(f"PACEGATE_METRIC {line}\n" for line in lines)}


@pytest.mark.long
def test_a_time_that_falls_to_zero_is_no_gain(opened):
    report = last_build(opened(printed("s", sort=0.25, tiny=0.001), printed("s", sort=0, tiny=0)))
    assert "BUILD FAILED" in report
    assert "the time of sort fell to zero, so the work was not done" in report
    assert "sort is" not in report


@pytest.mark.long
def test_a_report_opens_with_a_count_and_the_worst_in_readable_units(opened):
    same = {f"k{number}": 1 for number in range(30)}
    base = printed("s", little=2e-5, much=3e-7, gain=0.004, **same)
    report = last_build(opened(base, printed("s", little=2.2e-5, much=2.4e-6, gain=0.003, **same)))

    assert report.split("\n\n")[1] == "**2 slower, 1 faster, 30 unchanged**"
    assert [line for line in report.split("<details>")[0].splitlines() if " | suite " in line] == [
        "| ❌ | suite much | 2.4 µs | 2% tolerance | 0.3 | 8× slower |",
        "| ❌ | suite little | 22 µs | 2% tolerance | 20 | +10.0% |",
        "| 🚀 | suite gain | 3 ms | none | 4 | −25.0% |",
    ]
    assert "Push a fix." in report


@pytest.mark.long
def test_one_slowdown_has_one_size_although_its_tool_gives_a_time_and_a_rate(opened):
    report = last_build(opened({"out": "BenchmarkA 9 100 ns/op 50 MB/s"}, {"out": "BenchmarkA 9 125 ns/op 40 MB/s"}))
    shown, folded = report.split("<details>")
    assert ("is 25% slower" in shown, "MB/s" in shown, "MB/s" in folded) == (True, False, True)


@pytest.mark.long
def test_a_pull_request_cannot_rename_a_metric_into_one_that_is_not_judged(opened):
    renamed = config(suite={"benchmark": "cat out", "metrics": {"decode": {"was": "decode:cpu_time"}}})
    scene = opened(printed("s", decode=1), printed("s", decode=10) | renamed, metrics={"*:cpu_time": {"gate": False}})
    assert "did not report decode." in last_build(scene)


@pytest.mark.long
def test_a_metric_that_is_not_judged_may_have_no_value(opened):
    scene = opened(printed("s", a=1, b=1), printed("s", a=1, b=float("nan")), metrics={"b": {"gate": False}})
    assert "BUILD PASSED" in last_build(scene)


@pytest.mark.long
def test_one_of_several_result_files_can_be_retired(opened):
    base = {"run.sh": "cp out a.txt; cp out b.txt", **go(A=5)}
    scene = opened(base, {"run.sh": "cp out a.txt"}, benchmark="sh run.sh", results=["a.txt", "b.txt"])
    assert "the benchmark wrote no file b.txt" in last_build(scene)
    scene.comment("ana", "/accept-perf b is gone")
    assert "BUILD PASSED" in last_build(scene)


@pytest.mark.long
def test_accepting_the_repair_of_one_benchmark_does_not_cover_a_base_that_gives_nothing(opened):
    command = "test -f fixed && echo BenchmarkA 1 5 ns/op || { cat out; exit 1; }"
    scene = opened(go(A=5), {"fixed": ""}, benchmark=command)
    scene.comment("ana", "/accept-perf fixed")
    assert scene.status[0] == "pending"
    scene.land(go())
    scene.comment("ana", "/test suite")
    assert scene.status[0] == "failure"
