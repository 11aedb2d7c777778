"""What the gate does when the budget ends with a suspect."""

import shlex
from datetime import timedelta

import pytest

from pacegate_runner.formats.metric import Case
from pacegate_runner.measure.selection import narrowed
from pacegate_runner.workspace.process import Watchdog

NO_BUDGET = timedelta(microseconds=1)

# Twenty benchmarks with seeded noise of 3%. Each process notes which it ran.
SUITE = """
import json, random
def measure(names):
    with open(f"{os.environ['SHARED']}/{SIDE}.runs", "a+") as runs:
        print(*names, file=runs)
        runs.seek(0)
        count = len(runs.readlines())
    noise = lambda name: random.Random(f"{SIDE}{count}{name}").lognormvariate(0, 0.03)
    return {name: noise(name) * SLOW.get(name, 1) for name in names}
"""
PRINTED = """
for name, value in measure([f"k{n}" for n in range(20)]).items():
    pacegate_bench.report(name, value, unit="ms", better="lower")
"""
UNDER_PYTEST = """
import pytest
class Plugin:
    def pytest_sessionfinish(self, session):
        found = measure([item.name for item in session.items])
        rows = [{"fullname": f"test_k.py::{name}", "stats": {"median": value}} for name, value in found.items()]
        print("\\n" + json.dumps({"benchmarks": rows}))
open("test_k.py", "w").write("import pytest\\n@pytest.mark.parametrize('n', range(20))\\ndef test_k(n): pass")
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
sys.exit(pytest.main(["-q", "test_k.py"], [Plugin()]))
"""


def runs(tmp_path):
    return [line.split() for line in (tmp_path / "head.runs").read_text().splitlines()]


def slower(result):
    assert result.problem is None, result.log_tail
    return [metric.name for metric in result.metrics if metric.slower]


@pytest.mark.long
def test_it_measures_on_until_every_large_slowdown_is_significant(gate):
    result = gate(SUITE + PRINTED, "SLOW = {}", "SLOW = {'k3': 1.2, 'k7': 3}", budget=NO_BUDGET)

    assert slower(result) == ["k3", "k7"]
    assert result.pairs_past_budget == result.pairs - 3 > 0


@pytest.mark.long
def test_unchanged_code_soon_clears_its_suspects(gate):
    result = gate(SUITE + PRINTED, "SLOW = {}", "SLOW = {}", budget=NO_BUDGET)
    assert (result.passed, result.pairs_past_budget) == (True, 1)


@pytest.mark.long
def test_when_no_pair_fits_the_time_limit_an_obvious_slowdown_still_fails(gate, tmp_path, monkeypatch):
    """The job's clock moves a quarter of its limit with each run of the head."""
    (tmp_path / "head.runs").touch()
    monkeypatch.setattr(Watchdog, "elapsed", property(lambda watch: len(runs(tmp_path)) * watch.seconds / 4))
    result = gate(SUITE + PRINTED, "SLOW = {}", "SLOW = {'k7': 2}", budget=NO_BUDGET)

    assert (slower(result), result.pairs) == (["k7"], 3)


@pytest.mark.long
def test_pytest_runs_only_the_suspects(gate, tmp_path):
    result = gate(SUITE + UNDER_PYTEST, "SLOW = {}", "SLOW = {'test_k[1]': 1.5}", budget=NO_BUDGET)

    assert slower(result) == ["test_k.py::test_k[1]"]
    assert [len(names) for names in runs(tmp_path)[:3]] == [20] * 3
    assert all("test_k[1]" in names and len(names) < 4 for names in runs(tmp_path)[3:])


@pytest.mark.long
def test_the_whole_command_runs_if_selecting_breaks_it(gate, tmp_path):
    refuses = "if os.environ.get('PYTEST_ADDOPTS'): sys.exit(5)\n"
    result = gate(refuses + SUITE + UNDER_PYTEST, "SLOW = {}", "SLOW = {'test_k[1]': 1.5}", budget=NO_BUDGET)

    assert slower(result) == ["test_k.py::test_k[1]"]
    assert [len(names) for names in runs(tmp_path)] == [20] * result.pairs


@pytest.mark.parametrize(
    ("command", "tool", "names", "expected"),
    [
        (
            "go test -bench=. ./...",
            "go",
            ["BenchmarkB/n-10-8", "BenchmarkA-8"],
            ["go", "test", "-bench=^(BenchmarkA|BenchmarkB)$", "./..."],
        ),
        (
            "go test -bench './small' -benchmem",
            "go",
            ["BenchmarkA/small"],
            ["go", "test", "-bench=^(BenchmarkA)$/small", "-benchmem"],
        ),
        (
            "./b --benchmark_filter='BM.*' -v",
            "google-benchmark",
            ["BM_A<int*>/8"],
            ["export", r"BENCHMARK_FILTER=^(BM_A<int\*>/8)$", "./b", "-v"],
        ),
        (
            "asv run -b 'a|b' -E existing && ls -b x",
            "asv",
            ["s.time_a"],
            ["asv", "run", "--bench", r"^(s\.time_a)(\(|$)", "-E", "existing", "&&", "ls", "-b", "x"],
        ),
        (
            "make bench",
            "pytest",
            ["t.py::C::test_a[x-1]", "t.py::test_b[a b'; $(id)]"],
            ["export", "PYTEST_ADDOPTS=${PYTEST_ADDOPTS:-} -k 'test_a[x-1] or test_b'", "make", "bench"],
        ),
    ],
)
def test_a_command_is_narrowed_in_its_tools_terms(command, tool, names, expected):
    assert shlex.split(narrowed(command, [Case(tool, name) for name in names])) == expected


@pytest.mark.parametrize("tool", ["go", "asv"])
def test_a_script_that_hides_its_tool_is_not_narrowed(tool):
    assert narrowed("make bench", [Case(tool, "BenchmarkA")]) is None


COUNTED = """
with open(f"{os.environ['SHARED']}/{SIDE}.runs", "a") as file:
    print(file=file)
    run = file.tell()
pacegate_bench.report("steady", 5, unit="ms", better="lower")
"""


@pytest.mark.long
def test_a_pause_that_is_zero_in_the_heads_first_processes_only_is_no_fault(gate):
    script = COUNTED + "pacegate_bench.report('pause', 2 * (run > ZERO_UNTIL), unit='ms', better='lower')"
    result = gate(script, "ZERO_UNTIL = 0", "ZERO_UNTIL = 4", budget=NO_BUDGET)
    assert (result.passed, result.pairs) == (True, 5)


@pytest.mark.long
def test_a_metric_that_the_base_misses_at_first_does_not_pass_for_new(gate):
    script = COUNTED + "if SIDE == 'head' or run > 1: pacegate_bench.report('t', COST, unit='ms', better='lower')"
    assert gate(script, "COST = 1", "COST = 10").problem == "the base reported t in some runs only"
