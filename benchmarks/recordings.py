"""Recorded and simulated noise of unchanged code, as builds of base/head pairs."""

import csv
import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
DATA = Path(__file__).with_name("data")
PAIRS, TURNS = 20, 16


@dataclass(frozen=True)
class Noise:
    """`draw` gives one build's rates, indexed by pair, side, metric and turn."""

    metrics: list[str]
    draw: Callable[[np.random.Generator], Floats]


def process_values(rates: Floats) -> Floats:
    """Total work over total time."""
    values: Floats = 1 / (1 / rates).mean(axis=-1)
    return values


def recorded(path: Path, only: str | None = None) -> Noise:
    """Any two processes of one batch are a pair, and a build draws its pairs with replacement."""
    turns: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    with path.open() as file:
        for row in csv.DictReader(file):
            turns[row["batch"]][row["process"]][row["workload"]].append(float(row["rate"]))
    metrics = [only] if only else sorted({name for batch in turns.values() for each in batch.values() for name in each})
    pairs = np.array(
        [
            [[side[name] for name in metrics] for side in pair]
            for batch in turns.values()
            for pair in itertools.permutations(batch.values(), 2)
        ]
    )
    return Noise(metrics, lambda random: pairs[random.integers(len(pairs), size=PAIRS)])


def simulated(
    metrics: int = 5,
    offset: float = 0.01,
    turn: float = 0.05,
    extra: Callable[[np.random.Generator, int], Floats] | None = None,
) -> Noise:
    def draw(random: np.random.Generator) -> Floats:
        logs = random.normal(0, offset, (PAIRS, 2, metrics, 1)) + random.normal(0, turn, (PAIRS, 2, metrics, TURNS))
        rates: Floats = 1000 * np.exp(logs + (extra(random, metrics) if extra else 0))
        return rates

    return Noise([f"metric{index}" for index in range(metrics)], draw)


def _drift(random: np.random.Generator, _: int) -> Floats:
    """The machine wanders by 2% and loses 0.5% from each whole run to the next; a coin says which side goes first."""
    level = np.cumsum(random.normal(-0.005, 0.02, PAIRS * 2)).reshape(PAIRS, 2)
    return random.permuted(level, axis=1)[:, :, None, None]


def _spikes(random: np.random.Generator, metrics: int) -> Floats:
    """One process in twenty is 20% slower, and one turn in fifty takes three times as long."""
    slow_processes = np.log(0.8) * (random.random((PAIRS, 2, 1, 1)) < 0.05)
    spikes: Floats = slow_processes - np.log(3) * (random.random((PAIRS, 2, metrics, TURNS)) < 0.02)
    return spikes


def _two_speeds(random: np.random.Generator, metrics: int) -> Floats:
    return np.asarray(np.log(0.9) * random.integers(2, size=(PAIRS, 2, metrics, 1)))


SIMULATED = {
    "drift": simulated(extra=_drift),
    "spikes": simulated(extra=_spikes),
    "200 metrics": simulated(metrics=200, offset=0.04),
    "4% process offsets, 1% turn noise": simulated(offset=0.04, turn=0.01),
    "each process at one of two speeds, 10% apart": simulated(offset=0.001, turn=0.001, extra=_two_speeds),
}
