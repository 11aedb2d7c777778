"""`python -m benchmarks.gpu`: its time limits, and how it reports cases that go wrong."""

import sys
from dataclasses import replace

import pytest

from benchmarks import gpu
from benchmarks.gpu_cases import ON_CPU, ON_GPU

STEADY = "python -c \"import pacegate_bench; pacegate_bench.report('throughput', 5, better='higher')\""


def test_the_time_limits_add_up_to_what_is_promised():
    assert sum(case.limit for case in ON_GPU) < 9 * 60
    assert sum(case.limit for case in ON_CPU) < 6 * 60


@pytest.mark.long
def test_every_case_runs_whatever_became_of_the_others_and_the_status_tells(monkeypatch, capsys):
    slower, unchanged, *_ = ON_CPU
    cases = [
        replace(unchanged, name="hangs", own_command="tail -f /dev/null", limit=3),
        replace(slower, name="breaks", workload="missing"),
        replace(slower, name="surprises", amount=0, own_command=STEADY),
        replace(unchanged, own_command=STEADY),
    ]
    monkeypatch.setattr(gpu, "ON_CPU", cases)
    monkeypatch.setattr(gpu, "unwind_on_stop_signal", lambda: None)

    def status(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpu", "--cpu", *arguments])
        with pytest.raises(SystemExit) as ended:
            gpu.main()
        return ended.value.code

    assert status() == 1
    said = capsys.readouterr().out
    rows = [line.strip("| ").split(" | ") for line in said.splitlines()[-4:]]
    assert [(row[0], row[3], row[-1]) for row in rows] == [
        ("hangs", "not measured", "NO"),
        ("breaks", "not measured", "NO"),
        ("surprises", "pass", "NO"),
        ("unchanged", "pass", "yes"),
    ]
    assert "No module named 'workloads.missing'" in said
    assert "- DID NOT HOLD: the gate fails it" in said
    assert status("--case", "unchanged") == 0
