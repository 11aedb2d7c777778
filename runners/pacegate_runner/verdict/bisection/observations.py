"""One metric's pairs as a linear model: each pair measures the sum of the losses between its two commits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_OUTLIER = 5  # standard deviations
_ONE_IN = 5  # at most one pair in this many is an outlier
_FEWEST_TO_DROP_ONE = 4  # degrees of freedom


class Span(NamedTuple):
    """The commits after `old`, up to and including `new`."""

    old: int
    new: int


class Observation(NamedTuple):
    span: Span
    loss: float  # of `span.new` against `span.old`; more is worse


class Estimate(NamedTuple):
    loss: float
    error: float  # the standard error


def design(observations: Sequence[Observation], spans: Sequence[Span]) -> Floats:
    """Return a matrix with a 1 where an observation (row) covers a span (column)."""
    outer, inner = np.array([each.span for each in observations]), np.array(spans)
    return ((outer[:, :1] <= inner[:, 0]) & (inner[:, 1] <= outer[:, 1:])).astype(np.float64)


@dataclass(frozen=True)
class Fit:
    """A least-squares fit with a free loss for every span. It assumes nothing about where the slowdowns are."""

    kept: Sequence[Observation]  # without outliers
    noise: float  # the standard deviation of one pair
    freedom: int
    total: float  # the loss over all spans
    total_error: float
    rows: Floats  # the design of `kept`
    inverse: Floats

    @classmethod
    def of(cls, observations: Sequence[Observation], spans: Sequence[Span], least_noise: float) -> "Fit":
        """Fit the observations, which must include at least two over all the spans."""
        kept, fits = list(observations), []
        while True:  # drop the worst pair again and again, since one outlier can hide another
            rows, losses = design(kept, spans), np.array([each.loss for each in kept])
            inverse = np.linalg.pinv(rows).astype(np.float64)
            residuals, leverage = losses - rows @ inverse @ losses, np.einsum("ij,ji->i", rows, inverse)
            freedom, weights = len(kept) - round(leverage.sum()), inverse.sum(axis=0)
            noise = _cautious(float(residuals @ residuals), freedom, least_noise)
            total, error = float(weights @ losses), noise * float(np.linalg.norm(weights))
            fit = cls(tuple(kept), noise, freedom, total, error, rows, inverse)
            distances = np.abs(residuals) / np.sqrt(np.maximum(1 - leverage, 1e-9))
            fits.append((fit, distances.max()))
            if freedom < _FEWEST_TO_DROP_ONE or len(fits) > len(observations) // _ONE_IN:
                break
            del kept[distances.argmax()]
        trimmed = [fit for (_, distance), (fit, _) in pairwise(fits) if distance > _OUTLIER * fit.noise]
        return trimmed[-1] if trimmed else fits[0][0]

    def sum_of(self, chosen: Floats) -> Estimate:
        """Estimate the loss over the spans that `chosen` marks with 1. The error is infinite if no pairs give it."""
        weights = chosen @ self.inverse
        if not np.allclose(weights @ self.rows, chosen, atol=1e-6):
            return Estimate(0, math.inf)
        return Estimate(float(weights @ [each.loss for each in self.kept]), self.noise * float(np.linalg.norm(weights)))


def _cautious(squares: float, freedom: int, least: float) -> float:
    """Estimate the noise, on the high side while there are few pairs: too low a value sends the search astray."""
    return max(math.sqrt(squares / freedom * (1 + 3 / freedom)), least)
