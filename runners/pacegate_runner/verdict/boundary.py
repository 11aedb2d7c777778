"""Critical values for a one-sided t-test that is looked at again after each new pair.

Each look may spend a stated chance of a first wrong crossing. The values are exact for normal noise, up to a grid.
With no true change, the n differences divided by their length are a uniform point on a sphere, so their sum r says
all that t does, and the r of one pair fewer has a known distribution given this one. That gives a recursion for the
chance that a run which is now at r has crossed no earlier boundary.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtr, stdtrit

Floats = NDArray[np.float64]
Looks = tuple[tuple[int, float], ...]  # the number of pairs at each look, consecutive, and the chance spent there

_TAILS: Floats = ndtr(-np.linspace(-3, 8, 1101))  # the grid, as the chance of a larger t
_QUANTILES = (np.arange(96) + 0.5) / 96


@lru_cache(maxsize=8192)
def critical_t(looks: Looks) -> float:
    """Return the critical value of the last of these looks."""
    return float(-stdtrit(looks[-1][0] - 1, _after(looks)[0]))


@lru_cache(maxsize=8192)
def _after(looks: Looks) -> tuple[float, Floats]:
    """The last look's nominal p-value, and for each grid point the chance of having crossed at no look so far."""
    pairs, spent = looks[-1]
    uncrossed = np.ones_like(_TAILS)
    if len(looks) > 1:
        uncrossed = np.interp(_one_pair_earlier(pairs), _sums(pairs - 1), _after(looks[:-1])[1]).mean(axis=1)
    slices = -np.diff(_TAILS, append=0) * (uncrossed + np.append(uncrossed[1:], uncrossed[-1])) / 2
    first_crossings = np.cumsum(slices[::-1])
    level = float(np.interp(spent, first_crossings, _TAILS[::-1]))
    share_below = np.clip((_TAILS - level) / -np.gradient(_TAILS) + 0.5, 0, 1)  # the boundary cuts through one cell
    return level, uncrossed * share_below


@lru_cache(maxsize=32)
def _sums(pairs: int) -> Floats:
    t = -stdtrit(pairs - 1, _TAILS)
    sums: Floats = t * np.sqrt(pairs / (pairs - 1 + t**2))
    return sums


def _one_pair_earlier(pairs: int) -> Floats:
    """For each grid point, equally likely values of r without the newest pair."""
    sums, shape = _sums(pairs)[:, None], (pairs - 2) / 2
    coordinate = 2 * betaincinv(shape, shape, _QUANTILES) - 1
    newest = sums / pairs + coordinate * np.sqrt(np.maximum(1 - sums**2 / pairs, 0) * (pairs - 1) / pairs)
    earlier: Floats = (sums - newest) / np.sqrt(1 - newest**2)
    return earlier
