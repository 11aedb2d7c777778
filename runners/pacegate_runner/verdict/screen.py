"""Picks the suspects: metrics that look slower, and so deserve more pairs. It gives no verdict and spends no alpha.

A t statistic is a poor screen: with three pairs it knows little of the noise, it ignores how large a change is, and one
disturbed process hides everything from it. So this computes the Bayes factor of "slower" against "unchanged", under a
model that allows for all three. The noise of a pair has an unknown size and heavy tails. A slowdown has one of several
sizes, the small ones weighing less, and is in every process of the head or, if it is large, in one of three.
"""

import math
import statistics
from collections.abc import Iterator, Mapping

import numpy as np

from pacegate_runner.verdict.boundary import Floats
from pacegate_runner.verdict.moments import Moments
from pacegate_runner.verdict.series import Series

_NOISES = np.geomspace(0.004, 1, 15)
_NOISE_PRIOR = np.minimum(1, 0.2 / _NOISES) ** 2  # a pair seldom varies by over 20%
_DEGREES_OF_FREEDOM = 8
_DISTURBED = 0.015  # the density of a pair in which anything may have happened
_DRIFTS = 0.15  # the chance that the machine's speed changes from pair to pair

_SLOWDOWNS = np.array([0.005, 0.02, 0.05, 0.09, 0.13, 0.17, 0.22, 0.3, 0.4, 0.52, 0.7, 1, 1.5, 2.3])  # past tolerance
_WEIGHTS = np.minimum(_SLOWDOWNS + 0.02, 0.2) ** 2
_IS_LARGE = _SLOWDOWNS >= 0.3
_SOMETIMES = 1 / 3
_CHANCE_OF_SOMETIMES = 0.15

_MOST_METRICS = 100  # a larger suite takes more pairs instead of missing more
_NEARLY_SURE = 0.05
_GROSS = math.log(1.35)
_SPIKE = math.log(2.6)
_CLEAN_AFTER_SPIKE = 7
_METRICS_TO_COMPARE = 5
_NOTICEABLE_SHIFT = 0.03


class Screen:
    """Scores each metric. The odds required rise with the number of metrics and pairs, so that few of a hundred
    unchanged metrics become suspects, and none for long. The constants were tuned with `benchmarks.suites`.
    """

    def __init__(self, metrics: Mapping[str, Series]) -> None:
        self._metrics = metrics
        self._common: list[float] = []  # the median loss of each pair, as long as all metrics are in each
        self._pairs = 0

    def note_pair(self) -> None:
        """Record the newest pair's median loss, which shows a disturbed process. Call it after adding each pair."""
        self._pairs += 1
        losses = [each.losses[-1] for each in self._metrics.values() if len(each.base) == self._pairs]
        if len(losses) == len(self._metrics) >= _METRICS_TO_COMPARE:
            self._common.append(statistics.median(losses))

    def suspicion(self, name: str) -> float:
        """Return how strongly the metric looks slower than its tolerance. A score of 1 or more makes it a suspect."""
        series = self._metrics[name]
        if series.size <= series.tolerated:
            return 0
        if self._is_obvious(series) or _has_recent_spike(series):
            return math.inf
        exponent = min(max(len(series.losses) + 1, 4) / 8, 1)
        needed = math.pow(min(len(self._metrics), _MOST_METRICS), exponent) / 4
        return max(_odds_of_slowdown(series, losses) for losses in self._with_and_without_shifts(series)) / needed

    def _is_obvious(self, series: Series) -> bool:
        """Catch what the model is too coarse for: a gross loss, or pairs that agree closely but for one outlier."""
        if series.is_positive and statistics.median_low(series.losses) >= series.tolerated + _GROSS:
            return True
        return any(
            loss.mean > series.tolerated and loss.p_value * len(self._metrics) <= _NEARLY_SURE
            for loss in (series.moments, Moments.of(sorted(series.losses)[1:]))
        )

    def _with_and_without_shifts(self, series: Series) -> Iterator[Floats]:
        yield (losses := np.array(series.losses))
        shifts = np.subtract(self._common, statistics.median(self._common or [0]))
        if series.is_positive and any(abs(shifts) > _NOTICEABLE_SHIFT):
            first = len(series.earlier.base)
            yield losses - np.pad(shifts, (first, len(losses) - first - len(shifts)))


def _has_recent_spike(series: Series) -> bool:
    """Whether a recent process of the head was several times slower, while no process of the base ever was."""
    is_one_sided = series.is_positive and min(series.losses) > -_SPIKE
    return is_one_sided and max(series.losses[-_CLEAN_AFTER_SPIKE:]) >= series.tolerated + _SPIKE


def _odds_of_slowdown(series: Series, losses: Floats) -> float:
    """How many times likelier these losses are if the head is slower than the tolerance than if it is unchanged."""
    means = np.append(0, series.tolerated + _SLOWDOWNS)[:, None]
    always = _density(np.minimum(losses, means[-1]) - means)  # by noise, mean and pair
    sometimes = _SOMETIMES * always[:, 1:][:, _IS_LARGE] + (1 - _SOMETIMES) * always[:, :1]
    logs = np.log(np.concatenate([always, sometimes], axis=1)).sum(axis=2)
    likelihoods = _noise_weights(series) @ np.exp(logs - logs.max())
    steady, occasional = likelihoods[1 : len(means)] @ _WEIGHTS / _WEIGHTS.sum(), likelihoods[len(means) :].mean()
    slower = (1 - _CHANCE_OF_SOMETIMES) * steady + _CHANCE_OF_SOMETIMES * occasional
    return float(slower / max(likelihoods[0], 1e-100))


def _noise_weights(series: Series) -> Floats:
    """Weigh the noise levels. The sum of a pair's logarithms varies as much as their difference, more with drift."""
    if not series.is_positive:
        return _NOISE_PRIOR
    sums = np.log(series.pooled).sum(axis=1)
    logs = np.log(_density((sums - statistics.median(sums))[None, :])[:, 0]).sum(axis=1) + np.log(_NOISES)
    as_much = np.exp(logs - logs.max())
    more = np.cumsum(as_much[::-1])[::-1] / np.arange(len(_NOISES), 0, -1)
    weights: Floats = _NOISE_PRIOR * ((1 - _DRIFTS) * as_much + _DRIFTS * more)
    return weights


def _density(errors: Floats) -> Floats:
    """Return the density of Student's t at each noise level."""
    noises = _NOISES[:, None, None]
    shape = (1 + (errors / noises) ** 2 / _DEGREES_OF_FREEDOM) ** (-(_DEGREES_OF_FREEDOM + 1) / 2)
    density: Floats = 0.39 / noises * shape + _DISTURBED
    return density
