"""A reader takes the benchmark's own result, and never silently drops or merges one."""

import json

import pytest

from pacegate_runner.formats.metric import Hints, UnreadableResult
from pacegate_runner.formats.reading import read_file
from pacegate_runner.protocol import Limits, Pattern
from pacegate_runner.reports.coverage import CoverageReports
from pacegate_runner.reports.tests import TestReports
from tests.runners.formats.helpers import gate_run, read, values
from tests.runners.formats.result_samples import CASES, event, google_row, marked, serving_summary
from tests.support.tools import shared_data, write_files


def bar(description, total=8, elapsed="00:09", rate="2.00"):
    return f"\r{description}{': ' * bool(description)}100%|##| {total}/{total} [{elapsed}<00:00, {rate}it/s]\n"


def serving(**fields):
    return json.dumps({"request_rate": 4, "request_throughput": 2, "output_throughput": 9, **fields}) + "\n"


def suite(name, *cases, classname=""):
    inside = (f'<testcase classname="{classname}" name="t" time="{time}">{fault}</testcase>' for time, fault in cases)
    return f'<testsuite name="{name}">{"".join(inside)}</testsuite>'


def jmh(score, threads):
    return {"benchmark": "m", "mode": "avgt", "threads": threads, "primaryMetric": {"score": score, "scoreUnit": "s"}}


def training_run(start, stop):
    return marked(":::MLLOG", event("run_start", time_ms=start), event("run_stop", time_ms=stop, status="success"))


def titan(*rates):
    return "".join(f"step: {step}  loss: 1.0  tps: {rate}\n" for step, rate in enumerate(rates, 1))


@pytest.mark.parametrize(
    "log",
    [
        bar("Loading checkpoint shards"),
        bar("Map (num_proc=4)") + "done\n",
        bar("") + "step 1: loss 2.5\nstep 2: loss 2.4\n",
        bar("shards", elapsed="00:00") + "12.5 images/s\n",
    ],
)
def test_a_bar_that_is_not_the_work_is_no_result(log, tmp_path):
    with pytest.raises(UnreadableResult, match=r"does not look like the result.*pattern"):
        gate_run(tmp_path, log)


def test_the_bar_of_the_work_counts_among_others(tmp_path):
    log = bar("Downloading data") + bar("train") + "epoch 3: top1 70.1\nbest epoch 3: top1 70.1 in 9.5 s\n"
    assert list(gate_run(tmp_path, log)[0]) == ["train"]


@pytest.mark.parametrize("metrics", [{"memory": Limits()}, {"mem*": Limits(better="lower")}], ids=["name", "pattern"])
def test_the_config_brings_in_a_figure_that_is_left_out(metrics, tmp_path):
    run, _ = gate_run(tmp_path, CASES["torchtitan"].text, metrics=metrics)
    assert (run["memory"].value, run["memory"].unit, "loss" in run) == (40.1, "GiB", False)


# fmt: off
NAMESAKES = {
    "bars": (bar("", 100, rate="3.00") + bar("", 10, rate="1.00"), "progress"),
    "Google Benchmark": (
        json.dumps({"benchmarks": [google_row("a", time, family_index=time) for time in (1, 3)]}), "a:real_time"),
    "JMH": (json.dumps([jmh(1, 1), jmh(3, 8)]), "m:avgt"),
    "JUnit": (suite("s", (1, ""), (3, "")), "s.t:time"),
    "serving": (serving(dataset_name="a", request_throughput=1) + serving(dataset_name="b", request_throughput=3),
                "[request_rate=4]:request_throughput"),
    "criterion": ("".join(f"  Running benches/{n}.rs (target/release/deps/b{n}-0f)\nfib  time:   [1 s {n} s 5 s]\n"
                          for n in (1, 3)), "fib:time"),
    "libtest": ("".join(f"running 1 test\ntest a ... bench: {n} ns/iter (+/- 0)\n" for n in (1, 3)), "a"),
    "torchtitan": (titan(9, 1) + titan(9, 3), "tps"),
    "two formats": ("##Perf 3\n" + marked("PACEGATE_METRIC", {"name": "throughput", "value": 1}), "throughput"),
}
# fmt: on


@pytest.mark.parametrize(("log", "name"), NAMESAKES.values(), ids=NAMESAKES)
def test_different_things_of_one_name_stay_apart(log, name):
    found = values(read(log))
    assert (found[name], found[f"{name} (2)"]) == (1, 3)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (suite("a", (1, "")) + "\n" + suite("b", (2, "")), {"a.t:time": 1, "b.t:time": 2}),
        (training_run(0, 10) + training_run(100, 130), {"time_to_train": 20}),
        ("DLL 2031-01-02 03:04:05.6 - () total time : 5 s step time : 2 loss : 1 None\n",
         {"total time": 5, "step time": 2, "loss": 1}),
        ("{'a_samples_per_second': 4.0, 'a_f1': np.float64(0.5)}", {"a_samples_per_second": 4, "a_f1": 0.5}),
    ],
    ids=["two JUnit reports", "two MLPerf runs", "dllogger's spaces", "NumPy's scalars"],
)  # fmt: skip
def test_every_result_in_a_log_is_read(log, expected):
    assert values(read(log)) == expected


@pytest.mark.parametrize(
    "log",
    [
        serving(completed=2, errors=["", "", "reset", "reset"]),
        serving(completed=2, failed=2),
        serving(completed=2, num_prompts=4),
        serving_summary("Successful requests: 2", "Failed requests: 2", "Mean TTFT (ms): 5.00"),
        serving_summary("Successful requests: 2/4", "Mean TTFT (ms): 5.00"),
        "Namespace(dataset_name='random', num_prompts=4)\n" + serving_summary("Successful requests: 2"),
    ],
    ids=range(6),
)
def test_lost_requests_are_a_failure(log):
    reading = read(log)
    assert (reading.metrics, list(reading.failed.values())) == ((), ["only 2 of 4 requests completed"])


def test_runs_that_completed_different_numbers_of_requests_are_never_compared():
    base, head = (values(read(serving(completed=count))) for count in (200, 80))
    assert (len(base), len(head), base.keys() & head.keys()) == (2, 2, set())


def test_a_record_that_is_cut_off_is_refused(tmp_path):
    with pytest.raises(UnreadableResult, match=r"line 2: .*cut off"):
        gate_run(tmp_path, written={"a.jsonl": serving() + serving()[:30]}, results=["a.jsonl"])


@pytest.mark.parametrize(("classname", "name"), [("", "cart.t"), ("c", "cart.c.t")])
def test_tests_of_one_name_in_two_suites_have_their_own_outcomes(classname, name, tmp_path):
    suites = suite("cart", (1, "<failure/>"), classname=classname) + suite("queue", (2, ""), classname=classname)
    (reports := TestReports()).read(write_files(tmp_path, {"a.xml": f"<testsuites>{suites}</testsuites>"}) / "a.xml")
    assert (reports.summary.passed, [each.test for each in reports.summary.failures]) == (1, [name])
    assert list(read_file(tmp_path / "a.xml", Hints()).failed) == [name]


def test_lines_that_are_listed_under_methods_count(tmp_path):
    lines = '<lines><line number="3" hits="2"/><line number="4" hits="0"/></lines>'
    report = f'<coverage><class filename="a.c"><methods><method>{lines}</method></methods></class></coverage>'
    (reports := CoverageReports(tmp_path, tmp_path, ".", {})).read(write_files(tmp_path, {"c.xml": report}) / "c.xml")
    assert (reports.summary.total.covered, reports.summary.total.measured) == (1, 2)


@pytest.mark.parametrize("changing", ["20310102-030405", "2031-01-02T03-04-05", "1790000000123", "0a" * 20])
def test_a_time_or_a_commit_in_a_files_name_is_no_part_of_a_metrics(changing, tmp_path):
    run, _ = gate_run(tmp_path, written={f"run_{changing}_4096.txt": "##Perf 3"}, results=["run_*.txt"])
    assert list(run) == ["run_*_4096.txt:throughput"]


def test_a_table_that_is_not_read_says_what_to_add(tmp_path):
    with pytest.raises(UnreadableResult, match=r"--benchmark-json=out\.json.*results: \[out\.json\]"):
        gate_run(tmp_path, "Name (time in ms)     Min     Max\ntest_a   2.0   2.1\n")


def test_the_known_faulty_inputs_give_their_values():
    for folder in (shared_data("faults") / "results").iterdir():
        patterns = (Pattern(name="value", expression=r"tps: ([\d,]+)", unit="tok/s"),) * (folder.name == "thousands")
        reading = read_file(next(folder.glob("input.*")), Hints(default_better="lower", patterns=patterns))
        expected = [
            (each["value"], each["unit"], each["better"]) for each in json.loads((folder / "expected.json").read_text())
        ]
        found = [(each.value, each.unit, each.better) for each in reading.metrics]
        assert found == ([(640, "tok/s", "higher")] if folder.name == "bystander-bar" else expected), folder.name
