import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacegate_runner.formats.metric import Case
from pacegate_runner.protocol import Limits
from tests.runners.formats.helpers import gate_run, read, recorded, values
from tests.system.limits.fuzzing import fuzz


@pytest.mark.parametrize(("name", "time"), [("go-test.txt", 24.56), ("go-test.jsonl", 18.49)])
def test_text_and_json_name_the_same_results(name, time):
    reading = read(recorded(name).replace("example.test/toy/", ""), default_better="lower")
    found = values(reading)
    assert list(found) == [
        "other.BenchmarkSum:ns/op",
        "sum.BenchmarkSum/n-10:ns/op",
        "sum.BenchmarkSum/n-100:ns/op",
        "sum.BenchmarkSize:text-bytes",
    ]
    assert (found["sum.BenchmarkSum/n-10:ns/op"], found["sum.BenchmarkSize:text-bytes"]) == (time, 52000)
    assert (list(reading.failed), reading.skipped) == (["other.BenchmarkBad", "other"], ("sum.BenchmarkOff",))
    assert reading.metrics[1].case == Case("go", "BenchmarkSum/n-10-2")


NAMES = ["BenchmarkA", "BenchmarkB/n-1", "BenchmarkB/n-8", "BenchmarkB/n-10", "BenchmarkB/n-100", "BenchmarkC/json"]


@fuzz(30)
@given(st.lists(st.sampled_from(NAMES), unique=True), st.sampled_from([1, 8]))
def test_a_name_does_not_depend_on_what_else_ran(names, processors):
    suffix = "" if processors == 1 else f"-{processors}"
    log = "".join(f"{name}{suffix}\t1\t5 ns/op\n" for name in names)
    assert list(values(read(log, processors={processors}))) == [f"{name}:ns/op" for name in names]


@pytest.mark.parametrize(
    ("command", "settings", "name"),
    [
        ("GOMAXPROCS=1 go test -bench .", {}, "BenchmarkB/n-1:ns/op"),
        ("go test -bench . -cpu 7777", {}, "BenchmarkB/n:ns/op"),
        ("go test -bench .", {}, "BenchmarkB/n-7777:ns/op"),
        ("go test -bench .", {"metrics": {"BenchmarkB/n:ns/op": Limits()}}, "BenchmarkB/n:ns/op"),
    ],
)
def test_the_gate_takes_the_count_of_processors_from_the_command_or_the_config(command, settings, name, tmp_path):
    printed = "BenchmarkB/n-1" if "GOMAXPROCS" in command else "BenchmarkB/n-7777"
    assert list(gate_run(tmp_path, f"{printed}\t1\t5 ns/op\n", command=command, **settings)[0]) == [name]


def test_figures_that_follow_a_result_are_not_its_own():
    assert values(read("BenchmarkA-2\t1\t5 ns/op\n\t3\t9 ns/op\nBenchmarkB-2\t4 5 rows\n")) == {"BenchmarkA:ns/op": 5}


def test_a_unit_line_gives_the_direction():
    (metric,) = read("Unit hits better=higher\nBenchmarkA-2\t1\t5 hits\n").metrics
    assert metric.better == "higher"
