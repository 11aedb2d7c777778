"""Slowdowns that short turns or a median would hide: what the gate reads, beside a long run of each side alone."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scratch import commit, compare
from pacegate_runner.figures import percent, signed
from pacegate_runner.formats import native
from pacegate_runner.workspace.python import KIT

# Work that ends by the clock has a true size that the machine's speed does not change.
_COMMON = """
import sys, time, pacegate_bench
def compute(milliseconds):
    until = time.perf_counter() + milliseconds / 1000
    while time.perf_counter() < until:
        pass
steps = pacegate_bench.steps(seconds=10)
"""
_PERIODIC = """
for step in steps:
    compute(2 + ({} if step.number % 50 == 49 else 0))
"""
_PREFETCHING = """
import torch
class Data(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            yield compute({}) or 0
batches = iter(torch.utils.data.DataLoader(Data(), batch_size=None, num_workers=1, prefetch_factor=4))
for step in steps:
    next(batches)
    time.sleep(0.016)  # as a process waits for its GPU
"""
_WAITING = """
import queue, threading
batches = queue.Queue(4)
def load():
    while True:
        batches.put(time.sleep({} / 1000))
for _ in range(2):
    threading.Thread(target=load, daemon=True).start()
for step in steps:
    batches.get()
    time.sleep(0.004)
"""
CASES = {
    "Work every 50th step": (_PERIODIC, 0, 10),
    "A slower prefetching loader": (_PREFETCHING, 4, 22),
    "A loader that waits on I/O": (_WAITING, 6, 9.5),
}


def _rate_alone(script: str) -> float:
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(KIT.parent)}, text=True
    )
    return native.read(output)[0].value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300, help="the budget of each comparison")
    budget = parser.parse_args().seconds
    print(
        "| Slowdown | Alone, for 10 s | The gate reads | Verdict | Pairs | Time measuring |\n|---|--:|--:|---|--:|--:|"
    )
    for name, (template, *sizes) in CASES.items():
        before, after = (_COMMON + template.format(size) for size in sizes)
        truth = _rate_alone(after) / _rate_alone(before) - 1
        with TemporaryDirectory() as folder:
            commit(Path(folder), {"bench.py": before}, "base")
            commit(Path(folder), {"bench.py": after}, "head")
            found = compare(Path(folder), "head", budget, "python bench.py")
        cells = f"{signed(truth)}%", f"{signed(found['metrics'][0]['change'])}%", found["verdict"], found["pairs"]
        print(f"| {name} | {' | '.join(map(str, cells))} | {percent(found['measuring'])} |", flush=True)


if __name__ == "__main__":
    main()
