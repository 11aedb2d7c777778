import json

import pytest

from pacegate_runner.formats.metric import Case, UnreadableResult
from tests.runners.formats.helpers import gate_run, read, recorded, values
from tests.support.tools import write_files

SAVED, TABLE, SLOW_TABLE = map(recorded, ("codspeed.json", "codspeed.txt", "codspeed-slow.txt"))
EARLIER, LATEST = "a/.codspeed/results_1700000000000.json", "a/.codspeed/results_1700000099999.json"


@pytest.mark.parametrize("results", [[], ["a/.codspeed"], ["a/.codspeed/*.json"]], ids=str)
def test_the_gate_reads_the_file_of_this_run(results, tmp_path):
    write_files(tmp_path, {EARLIER: SAVED.replace("test_sum", "test_old")})
    run, _ = gate_run(tmp_path, TABLE, {LATEST: SAVED}, results=results)
    assert {name: round(each.value) for name, each in run.items()} == {
        "a/test_one.py::test_sum[10]": 211,
        "a/test_one.py::test_sum[1000]": 14144,
        "a/test_two.py::test_sum[10]": 208,
        "a/test_two.py::test_sum[1000]": 13692,
    }
    assert run["a/test_two.py::test_sum[10]"].case == Case("pytest", "test_two.py::test_sum[10]")


def test_a_worker_with_nothing_to_run_is_no_fault(tmp_path):
    idle = json.dumps(json.loads(SAVED) | {"benchmarks": []})
    assert len(gate_run(tmp_path, written={EARLIER: idle, LATEST: SAVED}, results=["a/.codspeed"])[0]) == 4


def test_the_table_is_read_where_it_is_right():
    assert values(read(SLOW_TABLE)) == {"test_nap": 2.1e6}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE, "wrong for times under 1 ms"),
        (TABLE.replace("0ns │", "5ms │").replace("217ns", "217ms"), "two tests named"),
        (SLOW_TABLE.replace("test_nap │", "test_na… │"), "cut short"),
        (SLOW_TABLE.replace("       2.1ms │        0.6% │    0.01s │     7 ", "│││"), "cut short"),
        ("===== 3 benchmarked =====\n", "no times"),
    ],
    ids=lambda each: each[-14:],
)
def test_a_table_that_would_mislead_points_to_the_file(table, cause):
    with pytest.raises(UnreadableResult, match=rf"{cause}.*\.codspeed"):
        read(table)


def test_a_mode_that_times_nothing_is_named():
    with pytest.raises(UnreadableResult, match="--codspeed-mode=walltime"):
        read(json.dumps({"creator": {"name": "pytest-codspeed"}, "instrument": {"type": "analysis"}}))
