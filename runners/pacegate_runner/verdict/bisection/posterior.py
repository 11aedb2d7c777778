"""Estimates where in a range of commits the speed changed, and by how much.

It is a spike-and-slab regression. Each span either changes nothing or holds a normally distributed step, and the
whole range may also drift evenly. A hypothesis is the set of these terms that are present. Hypotheses grow by one term
at a time in a beam search, and each has a closed-form likelihood and a normal posterior.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from pacegate_runner.verdict.bisection.observations import Estimate, Fit, Floats, Span, design

_STEPS_EXPECTED = 0.7  # in the whole range, before any pair
_DRIFT_ODDS = 0.1
_BEAM = 40
_MOST_TERMS = 24
_NEGLIGIBLE = 7  # the log-odds against a hypothesis that is not worth extending


@dataclass(frozen=True)
class _Hypothesis:
    """A set of terms. With C the covariance of the pairs under it, `gram` is XᵀC⁻¹X and `pull` is XᵀC⁻¹y."""

    terms: frozenset[int]
    log_odds: float
    gram: Floats
    pull: Floats

    def gains(self, variance: float) -> Floats:
        """Return the log of the Bayes factor for adding each term."""
        spread = 1 + variance * np.maximum(self.gram.diagonal(), 0)
        gains: Floats = (variance * self.pull**2 / spread - np.log(spread)) / 2
        return gains

    def with_term(self, term: int, log_odds: float, variance: float) -> "_Hypothesis":
        column = self.gram[term]
        step = column * variance / (1 + variance * column[term])
        gram, pull = self.gram - np.outer(step, column), self.pull - step * self.pull[term]
        return _Hypothesis(self.terms | {term}, log_odds, gram, pull)


def _likeliest(empty: _Hypothesis, log_priors: Floats, variance: float) -> Iterator[_Hypothesis]:
    beam, best = [empty], 0.0
    for size in range(_MOST_TERMS):
        yield from beam
        odds = np.array([each.log_odds + log_priors + each.gains(variance) for each in beam])
        best = max(best, *(each.log_odds for each in beam))
        grown: dict[frozenset[int], _Hypothesis] = {}
        for place in np.argsort(-odds, axis=None):
            row, term = divmod(int(place), len(log_priors))
            if len(grown) == _BEAM or (size > 1 and odds[row, term] < best - _NEGLIGIBLE):
                break
            if term not in beam[row].terms and (terms := beam[row].terms | {term}) not in grown:
                grown[terms] = beam[row].with_term(term, odds[row, term], variance)
        if not (beam := list(grown.values())):
            return


class Posterior:
    """The steps of consecutive spans, as a mixture of normal distributions."""

    def __init__(self, fit: Fit, spans: Sequence[Span], tolerance: float) -> None:
        self._tolerance = tolerance
        commits = spans[-1].new - spans[0].old
        shares = np.array([span.new - span.old for span in spans]) / commits
        rows, losses = design(fit.kept, spans), np.array([each.loss for each in fit.kept]) / fit.noise
        rows = np.column_stack([rows, rows @ shares])  # the last term is the drift
        variance = (max(2 * tolerance, abs(fit.total)) / fit.noise) ** 2
        log_priors = np.log([*(_STEPS_EXPECTED * shares), _DRIFT_ODDS])
        found = list(_likeliest(_Hypothesis(frozenset(), 0, rows.T @ rows, rows.T @ losses), log_priors, variance))
        prior = variance * np.array([[term in each.terms for term in range(len(log_priors))] for each in found])
        self._weights: Floats = softmax([each.log_odds for each in found])
        self._means = fit.noise * prior * np.array([each.pull for each in found])
        explained = prior[:, :, None] * np.array([each.gram for each in found]) * prior[:, None, :]
        self._covariances = fit.noise**2 * (prior[:, :, None] * np.eye(len(log_priors)) - explained)
        # These turn the terms into each span's whole loss, and into the loss of its worst commit.
        self._whole = np.column_stack([np.eye(len(spans)), shares])
        self._worst = np.column_stack([np.eye(len(spans)), np.full(len(spans), 1 / commits)])

    @property
    def losses(self) -> Floats:
        """The expected loss over each span."""
        losses: Floats = self._whole @ (self._weights @ self._means)
        return losses

    def estimate(self, index: int) -> Estimate:
        """Estimate one span's loss from all pairs. Its own pairs alone overstate it, as they end on a run of luck."""
        terms = self._whole[index]
        loss, means = float(self.losses[index]), self._means @ terms
        variances = np.maximum(terms @ self._covariances @ terms, 0) + (means - loss) ** 2
        return Estimate(loss, math.sqrt(self._weights @ variances))

    def chances_above(self, loss: float) -> Floats:
        """Return, for each span, the probability that one of its commits costs more than `loss`."""
        variances = ((self._worst @ self._covariances) * self._worst).sum(axis=-1)
        scores = (self._means @ self._worst.T - loss) / np.sqrt(np.maximum(variances, math.ulp(0)))
        chances: Floats = self._weights @ ndtr(scores)
        return chances

    def uncertainty(self) -> Floats:
        """Return the variance of the loss between each two ends of spans. A pair tells most where it is largest.

        Gains and small steps count as nothing, since their place is not wanted.
        """
        slowdowns = self._means.copy()
        slowdowns[:, :-1] *= slowdowns[:, :-1] > self._tolerance / 2
        return np.minimum(self._variances(self._means), self._variances(slowdowns))

    def _variances(self, means: Floats) -> Floats:
        means = means - self._weights @ means
        terms = np.tensordot(self._weights, self._covariances, 1) + (means.T * self._weights) @ means
        to_levels = np.vstack([np.zeros(means.shape[1]), np.cumsum(self._whole, axis=0)])
        levels = to_levels @ terms @ to_levels.T
        variances: Floats = levels.diagonal()[:, None] + levels.diagonal() - 2 * levels
        return variances
