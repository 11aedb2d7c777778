"""Pairs that a suite spends on only the metrics that are close to failing."""

import numpy as np
import pytest

from benchmarks.suites import play
from pacegate_runner.verdict.sequential_test import SequentialTest
from pacegate_runner.verdict.series import Series

METRICS, BUDGET = 20, 24


def judged(random, *, slowdown=0.0, focuses=True):
    """Plays a suite with 3% noise a pair, whose first metric has the slowdown."""
    times = np.exp(random.normal(0, 0.03 / 2**0.5, (BUDGET + 10, 2, METRICS)))
    times[:, 1, 0] *= 1 + slowdown
    test = SequentialTest({str(index): Series("lower", 0.02) for index in range(METRICS)}, focuses=focuses)
    play(test, times, BUDGET)
    return test


@pytest.mark.long
def test_a_slowdown_fails_after_fewer_measurements_of_the_other_metrics():
    measured = {}
    for focuses in (False, True):
        tests = [judged(np.random.default_rng(seed), slowdown=0.06, focuses=focuses) for seed in range(10)]
        assert all([name for name, each in test.metrics.items() if each.has_failed] == ["0"] for test in tests)
        measured[focuses] = sum(len(each.series.base) for test in tests for each in test.metrics.values())
    assert measured[True] < 0.7 * measured[False]


@pytest.mark.long
def test_unchanged_code_is_failed_no_more_often():
    random = np.random.default_rng(0)
    assert sum(judged(random).has_failed for _ in range(300)) <= 3
