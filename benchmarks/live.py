"""Pacegate, pytest-benchmark, pyperf and asv, on unchanged code and on 5% more work, beside a neighbour's load.

Each runs in its own usual way, with a tolerance of 2% and the same seconds. It needs `pip install '.[peers]'`.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scratch import commit, compare
from pacegate_runner.git import Git

WORK = "def step():\n    return sum(number * number for number in range({size}))\n"
HARNESSES = {
    ".gitignore": "__pycache__\nout\n",
    "with_pacegate.py": "import pacegate_bench, work\nfor _ in pacegate_bench.steps():\n    work.step()\n",
    "test_speed.py": "import work\ndef test_step(benchmark):\n    benchmark(work.step)\n",
    "with_pyperf.py": "import pyperf, work\npyperf.Runner().bench_func('step', work.step)\n",
    "suite/__init__.py": "import work\ndef time_step():\n    work.step()\n",
    "asv.conf.json": json.dumps(
        {
            "version": 1,
            "environment_type": "existing",
            "repo": ".",
            "branches": ["main"],
            "benchmark_dir": "suite",
            "results_dir": "out/asv",
            "env_dir": "out/env",
        }
    ),
}


def _python(folder: Path, ref: str, *arguments: str, may_fail: bool = False) -> str:
    Git(folder)("checkout", "--quiet", ref)
    # Two versions of a file that have one size and one second could share their bytecode.
    environment = os.environ | {
        "PYTHONPATH": str(folder),
        "ASV_PYTHONPATH": str(folder),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    environment["HOME"] = str(folder / "out")
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode and not may_fail:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout + done.stderr


def pacegate(folder: Path, head: str, seconds: float) -> bool:
    return bool(compare(folder, head, seconds, "python with_pacegate.py")["verdict"] == "fail")


def pytest_benchmark(folder: Path, head: str, seconds: float) -> bool:
    """Save, then compare. The minimum, which its documentation's example uses, is its steadiest statistic."""
    run = (
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--benchmark-storage=out/pytest",
        f"--benchmark-max-time={seconds / 2}",
    )
    _python(folder, "base", *run, "--benchmark-save=base")
    output = _python(folder, head, *run, "--benchmark-compare", "--benchmark-compare-fail=min:2%", may_fail=True)
    if "Comparing against" not in output:
        raise RuntimeError(output)
    return "Performance has regressed" in output


def pyperf(folder: Path, head: str, seconds: float) -> bool:
    """Twenty processes of three values and a warm-up, for each side."""
    for side, ref in (("base", "base"), ("head", head)):
        timing = f"--min-time={seconds / 2 / 84 / 1.5}", "--inherit-environ=PYTHONDONTWRITEBYTECODE"
        _python(folder, ref, "with_pyperf.py", "--quiet", *timing, f"--output=out/{side}.json")
    return "slower" in _python(
        folder, head, "-m", "pyperf", "compare_to", "--min-speed=2", "out/base.json", "out/head.json"
    )


def asv(folder: Path, head: str, seconds: float) -> bool:
    """Two interleaved rounds of ten samples, as `asv continuous` takes them, in this Python rather than a new one."""
    shas = [Git(folder)("rev-parse", ref) for ref in ("base", head)]
    _python(folder, "base", "-m", "asv", "machine", "--yes")
    for sha in (*shas, *reversed(shas)):
        timing = "-a", "rounds=1", "-a", "repeat=10", "-a", f"sample_time={seconds / 4 / 11}"
        _python(
            folder, sha, "-m", "asv", "run", "--python=same", f"--set-commit-hash={sha}", "--append-samples", *timing
        )
    rows = [
        row
        for row in _python(folder, head, "-m", "asv", "compare", "--factor=1.02", *shas).splitlines()
        if "time_step" in row
    ]
    if len(rows) != 1 or "n/a" in rows[0] or "failed" in rows[0]:
        raise RuntimeError(rows)
    return rows[0].lstrip("| ").startswith("+")


TOOLS: dict[str, Callable[[Path, str, float], bool]] = {
    "Pacegate": pacegate,
    "pytest-benchmark": pytest_benchmark,
    "pyperf": pyperf,
    "asv": asv,
}


def _come_and_go(seed: int) -> None:
    chance, block = random.Random(seed), bytearray(32 << 20)
    while True:
        time.sleep(chance.uniform(1, 8))
        until = time.monotonic() + chance.uniform(1, 8)
        while time.monotonic() < until:
            bytes(block)


@contextmanager
def neighbours() -> Iterator[None]:
    """Runs a process on each core that copies memory in bursts."""
    processes = [
        multiprocessing.Process(target=_come_and_go, args=(core,), daemon=True) for core in os.sched_getaffinity(0)
    ]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20, help="of each tool, on each of the two changes")
    parser.add_argument("--seconds", type=float, default=20, help="for each comparison")
    arguments = parser.parse_args()
    alarms: dict[tuple[str, str], int] = defaultdict(int)
    durations: dict[str, list[float]] = defaultdict(list)
    with TemporaryDirectory() as name, neighbours():
        folder = Path(name)
        commit(folder, {**HARNESSES, "work.py": WORK.format(size=20_000)}, "base")
        commit(folder, {}, "unchanged")
        commit(folder, {"work.py": WORK.format(size=21_000)}, "slower")
        runs = [(tool, head) for tool in TOOLS for head in ("unchanged", "slower")]
        for trial in range(arguments.trials):
            for tool, head in random.Random(trial).sample(runs, len(runs)):
                shutil.rmtree(folder / "out", ignore_errors=True)
                (folder / "out").mkdir()
                started = time.monotonic()
                alarms[tool, head] += (has_alarmed := TOOLS[tool](folder, head, arguments.seconds))
                durations[tool].append(time.monotonic() - started)
                print(f"trial {trial + 1}: {tool}, {head}: {'alarm' if has_alarmed else 'quiet'}", file=sys.stderr)
    print("| Tool | False alarms | Catches 5% | Seconds a comparison |\n|---|--:|--:|--:|")
    for tool, seconds in durations.items():
        counts = " | ".join(f"{alarms[tool, head]} of {arguments.trials}" for head in ("unchanged", "slower"))
        print(f"| {tool} | {counts} | {statistics.fmean(seconds):.0f} |")


if __name__ == "__main__":
    main()
