"""`python -m benchmarks.gpu`: its time limits, and how it reports cases that go wrong."""

import sys
from dataclasses import replace

import pytest

from benchmarks import gpu
from benchmarks.gpu_cases import GROUPS, ON_CPU, ON_GPU
from benchmarks.gpu_smallest import search

STEADY = "python -c \"import pacegate_bench; pacegate_bench.report('throughput', 5, better='higher')\""


@pytest.mark.parametrize("cases", [ON_GPU, ON_CPU])
def test_every_case_is_in_one_group_that_fits_in_ten_minutes(cases):
    limits = {case.name: case.limit for case in cases}
    assert sorted(name for group in GROUPS.values() for name in group) == sorted(limits)
    assert max(sum(limits[name] for name in group) for group in GROUPS.values()) < 10 * 60


@pytest.mark.parametrize(
    ("caught_from", "seconds_each", "smallest", "findings"),
    [
        (0.01, 100, 0.01, "1% was caught; 0.5% was missed, given 5 min"),
        (0.04, 100, 0.04, "1% was missed, given 5 min; 2% was missed, given 5 min; 4% was caught"),
        (0.04, 280, None, "1% was missed, given 5 min; 2% was missed, given 4 min 50 s; no time was left to try 4%"),
    ],
)
def test_the_smallest_slowdown_is_one_that_was_caught(caught_from, seconds_each, smallest, findings):
    tried = []
    found, summary = search(
        lambda slowdown: tried.append(slowdown) or slowdown >= caught_from, lambda: 570 - seconds_each * len(tried)
    )
    assert found == smallest
    assert f"({findings})" in summary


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
