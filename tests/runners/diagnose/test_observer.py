"""Which step the runner asks to have counted in a measured pair."""

import json
import sys

import pytest

from pacegate_runner.diagnose.observer import Observer
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython

pytestmark = pytest.mark.long

COUNTS = {"first": None, "fixed": 20, "last": None}


@pytest.mark.parametrize(
    ("on_gpu", "other_timings", "asked"),
    [
        (False, {}, [{"first": "after", "fixed": 4, "last": "after"}, {"first": 4, "fixed": 4, "last": 4}, {}]),
        (True, {}, [{"last": "after"}, {}, {}]),
        (False, {"wall_time": None}, [{}, {}, {}]),
    ],
)
def test_nothing_timed_includes_the_profiler_or_follows_it_on_a_gpu(tmp_path, on_gpu, other_timings, asked):
    machine, watchdog = Machine(MachinePython.find(sys.executable), ()), Watchdog(lambda text: None, 200)
    sides = [Side(name, tmp_path, machine, {}, watchdog) for name in ("base", "head")]
    observer = Observer(Benchmark(command=""), *sides, hide=str, on_gpu=on_gpu)
    folders = [side.folder / "python/pacegate-observed" for side in sides]
    loops = [
        {"name": name, "in_torch": True, "warmup": 5, "count": count, "may_add_step": count is None}
        for name, count in COUNTS.items()
    ]
    with observer.in_measured_pair():
        for folder in folders:
            (folder / "loops.jsonl").write_text("\n".join(map(json.dumps, loops)))
    observer.learn({name: name for name in COUNTS} | other_timings)

    for expected in asked:  # no step comes back, as when a loop ends by itself
        with observer.in_measured_pair() as counts:
            assert (json.loads((folders[1] / "request.json").read_text())["counted"] if counts else {}) == expected
    assert observer.needs_own_pair
