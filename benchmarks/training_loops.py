"""The gate on a plain loader, a Lightning script and a Trainer script: with a planted 5% slowdown, and unchanged.

Each slowdown is first sized in one process, whose steps have it or not at random. It exits 1 unless every slowdown
fails and every unchanged script does not.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import loop_workloads
from benchmarks.scratch import commit, compare
from pacegate_runner.workspace.python import KIT

SCRIPTS = {"plain": "plain", "lightning": "with_lightning", "trainer": "with_trainer"}
CHANGE = -0.05


def calibrate(folder: Path, module: str) -> dict[str, Any]:
    command = [sys.executable, "-B", "-m", module, str(CHANGE)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PYTHONPATH": str(KIT.parent)}, capture_output=True, text=True
    )
    if "CALIBRATED" not in done.stdout:
        raise RuntimeError(done.stdout + done.stderr)
    found: dict[str, Any] = json.loads(done.stdout.partition("CALIBRATED")[2].splitlines()[0])
    return found


def goes_as_expected(script: str, folder: Path, heads: list[str], seconds: float) -> bool:
    sources = {f"workloads/{path.name}": path.read_text() for path in Path(loop_workloads.__file__).parent.glob("*.py")}
    module, is_right = f"workloads.{SCRIPTS[script]}", True
    commit(folder, sources | {"products": "0"}, "base")
    commit(folder, {}, "unchanged")
    if "slower" in heads:
        plant = calibrate(folder, module)
        commit(folder, {"products": str(plant["products"])}, "slower")
        print(f"{script}: planted {plant['change']:+.1%} in a step of {plant['seconds'] * 1000:.1f} ms", flush=True)
    for head in heads:
        started = time.perf_counter()
        found = compare(folder, head, seconds, f"python -m {module}")
        spent, metrics = time.perf_counter() - started, found["metrics"]
        print(f"{script}, {head}: {found['verdict']} after {found['pairs']} pairs in {spent:.0f} s")
        for metric in metrics:
            print(f"  {metric['name']} {metric['change']:+.1%} ({metric['low']:+.1%} to {metric['high']:+.1%})")
        sys.stdout.flush()
        is_right &= (found["verdict"] == "fail") == (head == "slower")
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scripts", nargs="+", choices=SCRIPTS, default=list(SCRIPTS))
    parser.add_argument("--heads", nargs="+", choices=["slower", "unchanged"], default=["slower", "unchanged"])
    parser.add_argument("--seconds", type=float, default=150, help="the budget of each comparison")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    outcomes = []
    for script in arguments.scripts:
        with TemporaryDirectory() as folder:
            outcomes.append(goes_as_expected(script, Path(folder), arguments.heads, arguments.seconds))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
