"""Throughput of `pacegate_bench.torch` as a ratio of a bare, hand-tuned loop's, in one process.

The two take short turns in random order on the same weights, so drift and memory placement cancel.
"""

import argparse
import contextlib
import io
import math
import random
import statistics
from collections.abc import Callable
from time import perf_counter

import torch

from pacegate_bench import steps
from pacegate_bench.torch.models import BUILT_IN
from pacegate_bench.torch.workload import drive, make_step, synthetic_batches
from pacegate_runner.formats import native

ON_CUDA = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_CUDA else "cpu")
BATCH, IMAGE_SIZE, TURN_SECONDS = (128, 224, 0.5) if ON_CUDA else (4, 64, 0.05)


def sync() -> None:
    if ON_CUDA:
        torch.cuda.synchronize()


def kit_turn(model: torch.nn.Module, train: bool) -> Callable[[], float]:
    step = make_step(model, DEVICE, train=train, dtype=torch.bfloat16 if ON_CUDA else torch.float32)
    batches = synthetic_batches(BATCH, IMAGE_SIZE, DEVICE)

    def turn() -> float:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            drive(steps(warmup=0, seconds=TURN_SECONDS), step, batches)
        return native.read(output.getvalue())[0].value

    return turn


def bare_turn(model: torch.nn.Module, train: bool) -> Callable[[], float]:
    images = torch.randn(BATCH, 3, IMAGE_SIZE, IMAGE_SIZE, device=DEVICE).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(1000, (BATCH,), device=DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9, fused=True)

    def turn() -> float:
        sync()
        started, done = perf_counter(), 0
        with torch.inference_mode(not train):
            while perf_counter() - started < TURN_SECONDS:
                with torch.autocast("cuda", torch.bfloat16) if ON_CUDA else contextlib.nullcontext():
                    output = torch.nn.functional.cross_entropy(model(images), labels) if train else model(images)
                if train:
                    output.backward()
                    optimizer.step()
                    optimizer.zero_grad(set_to_none=True)
                done += BATCH
        sync()
        return done / (perf_counter() - started)

    return turn


def log_ratios(name: str, train: bool, seconds: float) -> list[float]:
    model = BUILT_IN[name]()
    kit, bare = kit_turn(model, train), bare_turn(model, train)
    for warm_up in (kit, bare) * 3:
        warm_up()
    found, deadline = [], perf_counter() + seconds
    while perf_counter() < deadline:
        rates = {turn: turn() for turn in random.sample([kit, bare], 2)}
        found.append(math.log(rates[kit] / rates[bare]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=120, help="for each model; most go to its slower training steps"
    )
    seconds = parser.parse_args().seconds
    torch.backends.cudnn.benchmark = True
    if not ON_CUDA:
        torch.set_num_threads(1)
    print(f"torch {torch.__version__} on {DEVICE}, batch {BATCH}, {IMAGE_SIZE} px\n")
    print("| Workload | Kit / bare loop | 95% interval | Turns |\n|---|--:|--:|--:|")
    for name in BUILT_IN:
        for mode in ("train", "infer"):
            found = log_ratios(name, mode == "train", seconds * (0.8 if mode == "train" else 0.2))
            mean, margin = statistics.fmean(found), 2 * statistics.stdev(found) / math.sqrt(len(found))
            interval = f"{math.exp(mean - margin):.3f} to {math.exp(mean + margin):.3f}"
            print(f"| {name} {mode} | {math.exp(mean):.3f} | {interval} | {len(found)} |", flush=True)


if __name__ == "__main__":
    main()
