"""Simulated suites whose budget holds only three pairs, for `benchmarks.replay`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.recordings import Floats
from pacegate_runner.protocol import DEFAULT_TOLERANCE, Finding
from pacegate_runner.verdict.sequential_test import MOST_PAST_BUDGET, SequentialTest
from pacegate_runner.verdict.series import Series

Draw = Callable[[np.random.Generator, tuple[int, ...]], Floats]


def normal(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    return random.normal(size=shape)


def heavy_tailed(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Student's t with three degrees of freedom, scaled to a standard deviation of 1."""
    return random.standard_t(3, size=shape) / math.sqrt(3)


def play(trial: SequentialTest, values: Floats, budget: int) -> int:
    """Feeds the test as the gate does, and returns the pairs used. `values` is indexed by pair, side and metric.

    A metric is measured only while it is wanted, as with loops and with tools that can select benchmarks.
    """
    pairs = 0
    while pairs < len(values) and trial.wants_more:
        base, head = values[pairs].tolist()
        pairs += 1
        trial.add({name: (base[int(name)], head[int(name)]) for name in trial.wanted}, pairs / budget)
    trial.conclude()
    return pairs


@dataclass(frozen=True)
class Shares:
    fails: float  # or is held
    shows_gain: float
    pairs: float


@dataclass(frozen=True)
class Suite:
    """The first metric has 5% noise a run, and gets the slowdown. The others' noise ranges from 0.5% to 15%."""

    draw: Draw = normal
    spaced: Callable[[float, float, int], Floats] = np.geomspace
    metrics: int = 100
    budget: int = 3
    most_pairs: int = 3 + MOST_PAST_BUDGET  # that the job's time limit allows
    slow_processes: float = 1  # the share of the head's that the slowdown is in
    is_disturbed: bool = False  # one of the base's first three processes takes twice as long

    def outcome(self, count: int, factor: float = 1) -> Shares:
        random, found = np.random.default_rng(1), []
        noise = np.append(0.05, self.spaced(0.005, 0.15, self.metrics - 1))
        for _ in range(count):
            times = np.exp(noise * self.draw(random, (self.most_pairs, 2, self.metrics)))
            times[random.random(self.most_pairs) < self.slow_processes, 1, 0] *= factor
            times[random.integers(3), 0] *= 2 if self.is_disturbed else 1
            trial = SequentialTest({str(index): Series("lower", DEFAULT_TOLERANCE) for index in range(self.metrics)})
            pairs = play(trial, times, self.budget)
            shows_gain = any(each.is_faster for each in trial.metrics.values())
            found.append((trial.finding is Finding.FAIL, shows_gain, pairs))
        return Shares(*np.mean(found, axis=0))


SUITES = {
    "Normal": Suite(),
    "Heavy-tailed": Suite(heavy_tailed),
    "Normal, mostly noisy metrics": Suite(normal, np.linspace),
    "Heavy-tailed, mostly noisy metrics": Suite(heavy_tailed, np.linspace),
    "Normal, one disturbed process": Suite(is_disturbed=True),
    "Normal, no time past the budget": Suite(most_pairs=3),
    "Heavy-tailed, no time past the budget": Suite(heavy_tailed, most_pairs=3),
}


def print_suites(builds: int) -> None:
    count, slowed = max(builds // 8, 1), max(builds // 20, 1)
    print(f"{count:,} unchanged builds, and {slowed:,} of each slowdown.\n")
    print("| Noise | Unchanged fails or is held | Shows a 🚀 | Its pairs | Catches 1.2× | 1.5× | 2× |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, suite in SUITES.items():
        same, caught = suite.outcome(count), (f"{suite.outcome(slowed, factor).fails:.1%}" for factor in (1.2, 1.5, 2))
        print(f"| {name} | {same.fails:.2%} | {same.shows_gain:.1%} | {same.pairs:.2f} | {' | '.join(caught)} |")
    for metrics in (1, 100):
        suite = replace(Suite(slow_processes=1 / 3), metrics=metrics, budget=10, most_pairs=10 + MOST_PAST_BUDGET)
        share = suite.outcome(slowed, 2).fails
        print(f"\nTwice as slow in one process of three, among {metrics} metrics, budget of 10 pairs: {share:.1%}.")
