import json

import pytest

from pacegate_runner.formats.metric import Case, UnreadableResult
from tests.runners.formats.helpers import gate_run, read, recorded, values
from tests.support.tools import write_files

CONSOLE, RESULTS, INDEX = map(recorded, ("asv-run.txt", "asv-results.json", "asv-benchmarks.json"))
LONG_NAME = "toy.Sums.time_with_a_name_so_very_long_that_it_cannot_fit_on_one_line_of_the_console"


def saved(machine="box", commit="1a4152ef", environment="existing-py_usr_bin_python3"):
    return {
        ".asv/results/benchmarks.json": INDEX,
        f".asv/results/{machine}/machine.json": json.dumps({"machine": machine, "version": 1}),
        f".asv/results/{machine}/{commit}-{environment}.json": RESULTS,
    }


@pytest.mark.parametrize("spelling", [{}, str.maketrans("·±μ", "-~u")], ids=["UTF-8", "ASCII"])
def test_the_console_gives_every_cell_of_every_table(spelling, tmp_path):
    run, failed = gate_run(tmp_path, CONSOLE.translate(spelling), {"results/benchmarks.json": INDEX})
    assert {name: (pytest.approx(each.value), each.unit) for name, each in run.items()} == {
        "toy.One.time_sum(10)": (573e-9, "s"),
        "toy.One.time_sum(1000)": (26.9e-6, "s"),
        "toy.Sums.mem_list": (2100, "B"),
        "toy.Sums.peakmem_list": (35.8e6, "B"),
        "toy.Sums.time_plain": (13.4e-6, "s"),
        "toy.Sums.time_pretty": (351e-9, "s"),
        LONG_NAME: (901e-9, "s"),
        "toy.Sums.track_rate": (1234.5678, "items/s"),
        "toy.Three.time_sum(1, True, x)": (319e-9, "s"),
        "toy.Three.time_sum(1, True, None)": (421e-9, "s"),
        "toy.Three.time_sum(2, True, x)": (486e-9, "s"),
        "toy.Three.time_sum(2, True, None)": (493e-9, "s"),
        "toy.Two.time_sum(10, a b)": (2.57e-6, "s"),
        "toy.Two.time_sum(1000, a b)": (24.3e-6, "s"),
        f"toy.Wide.time_sum(1, {'p' * 40})": (486e-9, "s"),
        f"toy.Wide.time_sum(1, {'q' * 40})": (476e-9, "s"),
    }
    assert list(failed) == ["toy.Sums.time_broken", "toy.Two.time_sum(1000, c)"]
    assert run["toy.One.time_sum(10)"].case == Case("asv", "toy.One.time_sum")
    assert run[LONG_NAME].case == Case("asv", LONG_NAME)


def test_what_was_skipped_or_has_no_direction_is_listed():
    reading = read(CONSOLE)
    assert reading.skipped == ("toy.Skipped.time_off", "toy.Two.time_sum(10, c)")
    assert reading.left_out == ("toy.Sums.track_count", "toy.Sums.track_rate")


@pytest.mark.parametrize("index", ["{}", json.dumps({f"{each}.{LONG_NAME}": {"unit": "seconds"} for each in "ab"})])
def test_a_shortened_name_that_cannot_be_completed_is_refused(index, tmp_path):
    with pytest.raises(UnreadableResult, match="COLUMNS=200"):
        gate_run(tmp_path, CONSOLE, {"results/benchmarks.json": index})


def test_two_environments_or_commits_are_not_merged(tmp_path):
    with pytest.raises(UnreadableResult, match="-E existing"):
        read(CONSOLE + CONSOLE)
    with pytest.raises(UnreadableResult, match=r"both .* report toy"):
        gate_run(tmp_path, written=saved() | saved(environment="virtualenv-py3.13"), results=[".asv/results"])


@pytest.mark.parametrize("place", [".asv", ".asv/results", ".asv/results/*", ".asv/**/*.json", ".asv/*/*/*-*.json"])
def test_files_are_named_as_the_console_is_whatever_the_commit_and_machine(place, tmp_path):
    printed, _ = gate_run(tmp_path, CONSOLE, {"results/benchmarks.json": INDEX})
    write_files(tmp_path, saved("old", "00aa00aa"))
    run, failed = gate_run(tmp_path, written=saved(), results=[place])
    assert run.keys() == {name for name in printed if name.startswith(("toy.Sums", "toy.Two"))}
    assert run["toy.Two.time_sum(1000, a b)"].value == pytest.approx(2.9517e-05)
    assert (run["toy.Sums.track_rate"].unit, run["toy.Sums.track_rate"].better) == ("items/s", "higher")
    assert list(failed) == ["toy.Sums.time_broken", "toy.Two.time_sum(1000, c)"]


def test_a_run_that_saved_nothing_says_how_to_save(tmp_path):
    with pytest.raises(UnreadableResult, match="--set-commit-hash"):
        gate_run(tmp_path, written={"results/benchmarks.json": INDEX}, results=["results"])


def test_the_first_file_format_is_read():
    results = {"m.time_a": 2, "m.time_b": {"result": [3, 4], "params": [["1", "'1'"]]}}
    reading = read(json.dumps({"commit_hash": "a", "env_name": "b", "results": results}))
    assert values(reading) == {"m.time_a": 2, "m.time_b(1)": 3, "m.time_b(1) (2)": 4}
