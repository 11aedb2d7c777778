"""A bisection keeps only so many set-ups on the disk."""

import sys
from types import SimpleNamespace

import pytest

from benchmarks.scratch import commit
from pacegate_runner.measure import commit_sides
from pacegate_runner.protocol import Benchmark, JobSpec
from pacegate_runner.workspace.checkout import Checkouts, Remote
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython


@pytest.mark.long
@pytest.mark.parametrize("is_disk_full", [False, True])
def test_the_least_recently_used_set_up_makes_room(tmp_path, monkeypatch, is_disk_full):
    if is_disk_full:
        monkeypatch.setattr(commit_sides.shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    else:
        monkeypatch.setattr(commit_sides, "MOST_KEPT", 2)
    (repo := tmp_path / "repo").mkdir()
    shas = [commit(repo, {"number": str(number)}, f"c{number}") for number in range(3)]
    spec, root = JobSpec(name="job", benchmark=Benchmark(command="true")), tmp_path / "sides"

    def checkouts(number):
        remote = Remote(str(repo), local_objects=(repo / ".git/objects",))
        return Checkouts(remote, shas[0], shas[number], spec, Watchdog(print, 600))

    machine = Machine(MachinePython.find(sys.executable), ())
    sides = commit_sides.CommitSides(spec, checkouts, root, machine, {}, lambda side: None)
    first, _ = sides.set_up(0), sides.set_up(1)
    assert sides.get(0) is first
    sides.set_up(2)

    assert sides.get(1) is None
    assert sorted(path.read_text() for path in root.glob("*/head/checkout/number")) == ["0", "2"]
