"""Benchmark jobs on a real runner. They report counted work, not time, so that no test depends on the machine."""

import sys

import pytest

from pacegate_runner.workspace.python import MachinePython
from tests.support.scene import config, reporting
from tests.support.tools import write_files


@pytest.fixture
def verdict(make_scene):
    def run(base, head, **job):
        scene = make_scene({**config(net={"benchmark": "cat result", **job}), **base}, run_jobs=True)
        scene.open("ana", {**head, "touched": ""})
        return scene.said("CI MESSAGE")[-1]

    return run


def test_without_a_threshold_for_the_device_the_comparison_decides(verdict):
    limits = {"metrics": {"rate": {"threshold": {"TPU9": 9000}}}}
    passed = verdict(reporting(rate=100), reporting(rate=99), **limits)
    assert "BUILD PASSED" in passed
    assert "This device has no threshold for it, so the comparison with `main` decides." in passed
    assert "**net is 3% slower than `main`**" in verdict(reporting(rate=100), reporting(rate=97), **limits)


def test_a_threshold_fails_a_change_that_is_within_its_tolerance(verdict):
    comment = verdict(reporting(rate=100), reporting(rate=95), metrics={"rate": {"threshold": 96, "tolerance": "10%"}})
    assert "**net is under its threshold** of 96 images/s" in comment
    assert "| ❌ | net rate | 95 images/s | ≥ 96 | 100 | −5.0%" in comment
    assert "not the cause" not in comment


@pytest.mark.long
def test_a_base_that_misses_the_threshold_too_is_named(verdict):
    comment = verdict(reporting(rate=100), {}, metrics={"rate": {"threshold": 200}})
    assert "BUILD FAILED" in comment
    assert "`main` misses it too, so this pull request is not the cause." in comment


def test_a_pull_request_cannot_loosen_its_own_gate(verdict):
    loose = config(net={"benchmark": "cat result", "tolerance": "90%"})
    assert "BUILD FAILED" in verdict(reporting(rate=100), {**reporting(rate=50), **loose})


@pytest.mark.long
@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (reporting(rate=1), {"result": "all done"}, "the benchmark reported no metric"),
        (reporting(rate=1), reporting(rate="NaN"), "rate"),
        (reporting(rate=1, other=1), reporting(rate=1), "did not report other"),
        ({}, reporting(rate=1), "on the base alone, without this change, the benchmark exited with status 1"),
    ],
)
def test_a_build_that_could_not_measure_never_passes(verdict, base, head, expected):
    comment = verdict(base, head)
    assert "BUILD FAILED" in comment
    assert expected in comment


PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "mynet"
version = "1"
[tool.setuptools]
packages = ["mynet"]
"""
BENCH = """
import mynet, pacegate_bench
pacegate_bench.report("rate", 1000 / len(mynet.step()), unit="images/s", better="higher")
"""


@pytest.mark.long
def test_a_slowdown_is_caught_in_a_package_that_setup_installs(make_scene, tmp_path, monkeypatch):
    """The machine has a fast copy of the package too, which neither side may measure by mistake."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip reads this backwards: build with the setuptools at hand
    fast, slow = "def step(): return [0] * 10", "def step(): return [0] * 20"
    machine = MachinePython.find(sys.executable)
    machine.sites.insert(0, str(write_files(tmp_path / "machine", {"mynet/__init__.py": fast})))
    monkeypatch.setattr(MachinePython, "find", lambda _: machine)
    job = {"setup": "pip install -e .", "benchmark": "python tools/bench.py"}
    files = {"pyproject.toml": PYPROJECT, "mynet/__init__.py": fast, "tools/bench.py": BENCH}
    scene = make_scene({**config(net=job), **files}, run_jobs=True)
    scene.open("ana", {"mynet/__init__.py": slow})

    assert scene.said("**net is 2× slower than `main`**"), scene.log()
    assert scene.log().count("Successfully installed mynet-1") == 2
