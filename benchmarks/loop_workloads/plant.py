"""The planted slowdown: matrix products that a model makes in each forward pass. It can also measure their cost."""

import json
import random
import statistics
import sys
from pathlib import Path
from time import perf_counter

import torch

_MATRIX = torch.ones(64, 64)
_WARM_UP, _ROUND_SECONDS, _ROUNDS = 10, 5, 3


def _waste(products: int) -> None:
    for _ in range(products):
        torch.mm(_MATRIX, _MATRIX)


class _Calibration:
    """Plants in one of every two steps, at random, and adjusts the amount after each round. The last is the result."""

    def __init__(self, target: float) -> None:
        self._target = target
        self._products = 100
        self._calls = self._rounds = 0
        self._is_planted = False
        self._last = 0.0
        self._seconds: dict[bool, list[float]] = {False: [], True: []}

    def __call__(self) -> None:
        self._calls += 1
        if self._calls > _WARM_UP:
            self._seconds[self._is_planted].append(perf_counter() - self._last)
        is_between_twos = len(self._seconds[False]) == len(self._seconds[True])
        if is_between_twos and sum(map(sum, self._seconds.values())) > _ROUND_SECONDS:
            self._end_round()
        self._is_planted = random.random() < 0.5 if is_between_twos else not self._is_planted
        self._last = perf_counter()
        _waste(self._products * self._is_planted)

    def _end_round(self) -> None:
        twos = zip(self._seconds[False], self._seconds[True], strict=True)
        change, plain = statistics.median(a / b for a, b in twos) - 1, statistics.median(self._seconds[False])
        self._rounds += 1
        if self._rounds >= _ROUNDS and (abs(change - self._target) < 0.004 or self._rounds > 2 * _ROUNDS):
            print("\nCALIBRATED", json.dumps({"products": self._products, "change": change, "seconds": plain}))
            sys.exit()
        self._products = round(self._products * min(self._target / min(change, -1e-6), 4))
        self._seconds = {False: [], True: []}


_PRODUCTS = int(Path("products").read_text())
_calibration = _Calibration(float(sys.argv[1])) if sys.argv[1:] else None
SECONDS = 600 if _calibration else 3  # for a loop that is run by hand


def slow_down(*_: object) -> None:
    """A forward pre-hook. If the script was given a change of rate as its argument, it calibrates."""
    if _calibration:
        _calibration()
    else:
        _waste(_PRODUCTS)
