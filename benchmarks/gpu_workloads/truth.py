"""Measures a slowdown's true size, in one process that switches it on and off, with no part of the gate involved."""

import argparse
import importlib
import json
import statistics
import sys
import time

from . import ON_GPU, Step

_STEPS = 10 if ON_GPU else 2
_SEARCH_ROUNDS = 4
# On a CPU the cost is about proportional to the amount, so the search uses a multiple, which is easier to see.
_MULTIPLE = 1 if ON_GPU else 3
_clock = time.perf_counter if ON_GPU else time.process_time  # which other programs disturb less


def _seconds(step: Step, amount: int) -> float:
    _wait(step(amount))  # the first step after a switch may compile or allocate
    started = _clock()
    for _ in range(_STEPS - 1):
        step(amount)
    _wait(step(amount))
    return _clock() - started


def _wait(result: object) -> None:
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()
    elif ON_GPU:
        sys.modules["torch"].cuda.synchronize()


def _change(step: Step, amount: int, seconds: float) -> float:
    """The change in throughput: the median of the rounds that start within `seconds`, in alternating order."""
    deadline, changes = time.monotonic() + seconds, list[float]()
    while not changes or time.monotonic() < deadline:
        times = {each: _seconds(step, each) for each in sorted((0, amount), reverse=len(changes) % 2 == 1)}
        changes.append(times[0] / times[amount] - 1)
    return statistics.median(changes)


def _amount_for(step: Step, target: float, amount: int, seconds: float) -> int:
    """Scales a first guess until it costs about `target` of the throughput."""
    estimates: list[float] = []
    for _ in range(_SEARCH_ROUNDS):
        added_time = (1 / (1 + _change(step, _MULTIPLE * amount, seconds / _SEARCH_ROUNDS)) - 1) / _MULTIPLE
        loss = added_time / (1 + added_time)
        estimates.append(amount * target / min(max(loss, target / 2), target * 3))
        # Together they have less noise. The first is left out, as the guess may have been far off.
        amount = max(1, round(statistics.harmonic_mean(estimates[1:] or estimates)))
    return amount


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("amount", type=int)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--target", type=float, help="adjust the amount until it costs this share of the throughput")
    arguments = parser.parse_args()
    step = importlib.import_module(f".{arguments.workload}", __package__).build()
    amount, seconds = arguments.amount, arguments.seconds
    for each in (0, amount):
        _seconds(step, each)
    if arguments.target:
        amount, seconds = _amount_for(step, arguments.target, amount, seconds / 2), seconds / 2
    print(json.dumps({"amount": amount, "change": _change(step, amount, seconds)}))


if __name__ == "__main__":
    main()
