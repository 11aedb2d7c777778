"""Replays recorded and simulated noise through the gate's own judge, and through other tools' decision rules.

The rows of asv, pyperf and NVBench need `pip install '.[peers]'`, and are left out without it.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.peer_rules import Rule, peer_rules
from benchmarks.recordings import DATA, PAIRS, SIMULATED, Floats, Noise, process_values, recorded, simulated
from benchmarks.suites import play, print_suites
from pacegate_runner.figures import percent
from pacegate_runner.protocol import Finding, Samples
from pacegate_runner.verdict.sequential_test import MOST_PAST_BUDGET, SequentialTest
from pacegate_runner.verdict.series import Series

TOLERANCE = 0.02
SLOWED = "resnet50_train"


def builds(noise: Noise, count: int, slowdown: float = 0, seed: int = 1) -> Iterator[Floats]:
    """Draws builds, each with the budget's pairs and the extra ones that a slow-looking metric may take."""
    random, later = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    slowed = noise.metrics.index(SLOWED) if SLOWED in noise.metrics else 0
    for _ in range(count):
        rates = np.concatenate([noise.draw(random), *(noise.draw(later) for _ in range(MOST_PAST_BUDGET // PAIRS))])
        rates[:, 1, slowed] *= 1 - slowdown
        yield rates


def _trial(rates: Floats, earlier: SequentialTest | None = None, earlier_builds: int = 0) -> tuple[SequentialTest, int]:
    series = {str(index): Series("higher", TOLERANCE) for index in range(rates.shape[2])}
    for name, old in earlier.metrics.items() if earlier else ():
        base, head = zip(*old.series.pooled, strict=True)
        series[name] = Series("higher", TOLERANCE, Samples(base=base, head=head), old.finding is Finding.FAIL)
    trial = SequentialTest(series, earlier_builds)
    return trial, play(trial, process_values(rates), PAIRS)


def pacegate(rates: Floats) -> tuple[Finding, int]:
    trial, pairs = _trial(rates)
    return trial.finding, pairs


def within_budget(rule: Rule) -> Rule:
    return lambda rates: rule(rates[:PAIRS])


@dataclass(frozen=True)
class Outcome:
    fails: float
    passes: float
    pairs: float


def outcome(rule: Rule, noise: Noise, count: int, slowdown: float = 0) -> Outcome:
    findings, pairs = zip(*map(rule, builds(noise, count, slowdown)), strict=True)
    return Outcome(findings.count(Finding.FAIL) / count, findings.count(Finding.PASS) / count, sum(pairs) / count)


def with_retests(noise: Noise, patches: int, slowdown: float, tries: int = 4) -> list[list[Finding]]:
    """Each patch's findings over several builds that pool their evidence."""
    stream, histories = builds(noise, patches * tries, slowdown), []
    for _ in range(patches):
        trial, history = None, []
        for earlier_builds in range(tries):
            trial, _ = _trial(next(stream), trial, earlier_builds)
            history.append(trial.finding)
        histories.append(history)
    return histories


def _row(name: str, rule: Rule, noise: Noise, count: int) -> None:
    found = [outcome(rule, noise, count, slowdown) for slowdown in (0, 0.03, 0.04, 0.1)]
    print(
        f"| {name} | {count:,} | " + " | ".join(f"{each.fails:.1%}" for each in found) + f" | {found[-1].pairs:.1f} |",
        flush=True,
    )


def print_h200(count: int) -> None:
    h200 = recorded(DATA / "h200-turns.csv")
    print("| Rule | Builds | Unchanged build fails | Catches 3% | 4% | 10% | Pairs used at 10% |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, rule in peer_rules(TOLERANCE).items():
        _row(name, within_budget(rule), h200, max(count // 50, 10))
    _row("Pacegate, with no time past the budget", within_budget(pacegate), h200, count)
    _row("Pacegate", pacegate, h200, count)

    alone = outcome(pacegate, recorded(DATA / "h200-turns.csv", only=SLOWED), count)
    print(f"\nUnchanged ResNet-50 alone gets a clear pass in {alone.passes:.1%} of builds.")
    beyond = outcome(pacegate, simulated(metrics=1), count, TOLERANCE + 1e-4)
    print(f"A slowdown just beyond the tolerance is called within it in {beyond.passes:.1%} of builds.")
    patches = count // 4
    alarms = sum(Finding.FAIL in history for history in with_retests(h200, patches, 0))
    print(f"Unchanged code fails any of four builds in {alarms / patches:.2%} of {patches:,} patches.")
    escapes = sum(any(each is not Finding.FAIL for each in history) for history in with_retests(h200, patches, 0.035))
    print(f"A 3.5% slowdown gets through any of four builds in {escapes / patches:.1%}.")


def _fails_in(noise: Noise, pairs: int, count: int, slowdown: float, tolerance: float) -> float:
    """The share of builds of one metric that fail, with so many pairs and no time past them."""
    failures = 0
    for rates in builds(noise, count, slowdown):
        play(trial := SequentialTest({"0": Series("higher", tolerance)}, 0), process_values(rates[:pairs]), pairs)
        failures += trial.finding is Finding.FAIL
    return failures / count


def print_five_minutes(count: int) -> None:
    """Each slowdown has half its size as the tolerance. Five minutes are 20 pairs of 15 s, or 10 of 30 s."""
    count, slowdowns = count // 20, (0.005, 0.01, 0.02, 0.04)
    print(f"| Workload | Pairs | Unchanged fails | Catches {' | '.join(map(percent, slowdowns))} |\n|---|{'--:|' * 6}")
    for name in recorded(DATA / "h200-turns.csv").metrics:
        noise = recorded(DATA / "h200-turns.csv", only=name)
        for pairs in (PAIRS, PAIRS // 2):
            shares = [_fails_in(noise, pairs, count, each, max(each, slowdowns[0]) / 2) for each in (0, *slowdowns)]
            print(f"| {name} | {pairs} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def print_other_noise(count: int) -> None:
    print("| Noise | Builds | Unchanged build fails |\n|---|--:|--:|")
    for name, noise in {"cpu-turns.csv": recorded(DATA / "cpu-turns.csv"), **SIMULATED}.items():
        builds_of_it = count // 4 if len(noise.metrics) > 100 else count
        print(f"| {name} | {builds_of_it:,} | {outcome(pacegate, noise, builds_of_it).fails:.2%} |", flush=True)


PARTS = {"suites": print_suites, "h200": print_h200, "five-minutes": print_five_minutes, "noise": print_other_noise}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=20_000)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    for name in [options.only] if options.only else PARTS:
        PARTS[name](options.builds)
        print()


if __name__ == "__main__":
    main()
