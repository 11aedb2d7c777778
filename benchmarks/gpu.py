"""The gate on a GPU: ResNet-50 training unchanged, about 4% slower, and too large to fit twice.

The slowdown is a forgotten debugging aid: a check for NaN, with its `.item()`, after some of the convolutions.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scratch import commit, compare
from runners.figures import percent, signed, span
from runners.workspace.python import KIT

_MODEL = """
import torch
from pacegate_bench.torch.models import resnet50

def refuse_nan(module, inputs, output):
    assert not output.isnan().any().item()

def add_checks(model, count):
    convolutions = [each for each in model.modules() if isinstance(each, torch.nn.Conv2d)]
    return [each.register_forward_hook(refuse_nan) for each in convolutions[:count]]

def network():
    model = resnet50()
    add_checks(model, {checks})
    if {ballast}:
        model.ballast = torch.empty(int(torch.cuda.mem_get_info()[1] * 0.6), dtype=torch.uint8, device="cuda")
    return model
"""
# The true size comes from one process that switches the checks on and off, with no part of the gate involved.
_CALIBRATION = """
import time, torch, model
from pacegate_bench.torch.workload import make_step, synthetic_batches
torch.backends.cudnn.benchmark = True
network, device = model.network(), torch.device("cuda")
step, batch = make_step(network, device, train=True, dtype=torch.bfloat16), next(synthetic_batches(128, 224, device))

def seconds(checks):
    hooks, started = model.add_checks(network, checks), time.perf_counter()
    for _ in range(15):
        step(batch)
    torch.cuda.synchronize()
    for hook in hooks:
        hook.remove()
    return time.perf_counter() - started

def change(checks, rounds):
    before, after = zip(*((seconds(0), seconds(checks)) for _ in range(rounds)))
    return sum(before) / sum(after) - 1

seconds(1)
checks = min((1, 2, 3, 4, 6, 8, 11, 15, 22, 32), key=lambda count: abs(change(count, 1) + 0.04))
print(checks, change(checks, 8))
"""
_COMMAND = "python -m pacegate_bench.torch train --model model:network"
CASES = ("slower", "unchanged", "crowded")


def _calibrated(folder: Path) -> tuple[int, float]:
    environment = os.environ | {"PYTHONPATH": str(KIT), "PYTHONDONTWRITEBYTECODE": "1"}
    checks, change = subprocess.check_output([sys.executable, "-c", _CALIBRATION], cwd=folder, env=environment).split()
    return int(checks), float(change)


def _row(case: str, folder: Path, budget: float) -> str:
    commit(folder, {"model.py": _MODEL.format(checks=0, ballast=case == "crowded")}, "base")
    checks, truth = _calibrated(folder) if case == "slower" else (0, 0)
    commit(folder, {"model.py": _MODEL.format(checks=checks, ballast=case == "crowded")}, "head")
    started, report = time.monotonic(), folder.parent / f"{case}.md"
    found = compare(folder, "head", budget, _COMMAND, "--markdown", str(report))
    print(f"{case}, with {checks} checks:\n{report.read_text()}", file=sys.stderr)
    rate = next(metric for metric in found["metrics"] if metric["name"] == "throughput")
    change = f"{signed(rate['change'])}% ({signed(rate['low'])} to {signed(rate['high'])})"
    took = span(time.monotonic() - started), percent(found["measuring"])
    return f"| {case} | {signed(truth)}% | {change} | {found['verdict']} | {found['pairs']} | {' | '.join(took)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--seconds", type=float, default=300, help="the budget of each comparison")
    arguments = parser.parse_args()
    print("| Head | True change | The gate reads | Verdict | Pairs | Took | Time measuring |")
    print("|---|--:|--:|---|--:|--:|--:|")
    with TemporaryDirectory() as name:
        for case in arguments.case or CASES:
            (folder := Path(name, case)).mkdir()
            print(_row(case, folder, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
