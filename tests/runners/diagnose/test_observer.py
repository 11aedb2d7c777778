"""Which step the runner asks to have counted in a measured pair, and how it bounds what that can cost."""

import json
import sys

import pytest

from pacegate_runner.diagnose.events import read_events
from pacegate_runner.diagnose.observer import Observer
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import JobProblem, Watchdog
from pacegate_runner.workspace.python import MachinePython

pytestmark = pytest.mark.long


def observer_of_loops(root, watchdog, other_timings=(), counts=(None,)):
    """Return an observer that has seen the first pair."""
    machine = Machine(MachinePython.find(sys.executable), ())
    sides = [Side(name, root, machine, {}, watchdog) for name in ("base", "head")]
    observer = Observer(Benchmark(command=""), *sides, hide=str)
    loops = [
        {"name": f"loop{number}", "in_torch": True, "warmup": 5, "count": count, "may_add_step": count is None}
        for number, count in enumerate(counts)
    ]
    with observer.in_measured_pair():
        for side in sides:
            (side.folder / "python/pacegate-observed/loops.jsonl").write_text("\n".join(map(json.dumps, loops)))
    observer.learn({each["name"]: each["name"] for each in loops} | dict(other_timings))
    return observer


def test_a_trace_that_would_fill_the_runners_memory_is_not_parsed():
    with pytest.raises(ValueError, match="too many"):
        read_events(b'{"traceEvents":[{"ph":"X","args":{"a":[%s0]}}]}' % (b"[]," * 5_000_000))


def test_a_pair_that_hangs_while_it_counts_leaves_the_job_time_to_repeat_it(tmp_path):
    watchdog = Watchdog(lambda text: None, 3600)
    with observer_of_loops(tmp_path, watchdog).in_measured_pair():
        watchdog.started -= 200
        watchdog.check()
        watchdog.started -= 400
        with pytest.raises(JobProblem):
            watchdog.check()
    watchdog.check()


@pytest.mark.parametrize(
    ("counts", "other_timings", "asked"),
    [
        ([None], {}, [{"loop0": "after"}, {}]),
        ([20], {}, [{}]),
        ([None, None], {}, [{}]),
        ([None], {"wall_time": None}, [{}]),
    ],
)
def test_nothing_timed_includes_the_profiler_or_follows_it(tmp_path, counts, other_timings, asked):
    observer = observer_of_loops(tmp_path, Watchdog(lambda text: None, 200), other_timings, counts)
    request = tmp_path / "head/python/pacegate-observed/request.json"

    for expected in asked:  # no step comes back, as when a loop ends by itself
        with observer.in_measured_pair() as is_counting:
            assert (json.loads(request.read_text())["counted"] if is_counting else {}) == expected
    assert observer.needs_own_pair
