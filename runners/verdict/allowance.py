"""Shares one error rate out over a patch's builds, and over the looks within a build."""

import math

from runners.verdict.boundary import Looks, critical_t

_FIRST_BUILD = 0.9
_EARLY = 1 / 3


class Allowance:
    """A third goes to the first looks, so that a large change ends a build at once.

    Most of the rest waits for the end of the budget, where it does most for a change near the tolerance.
    """

    def __init__(self, rate: float, earlier_builds: int) -> None:
        # The shares of all builds, however many, add up to one.
        self._rate = rate * (
            (1 - _FIRST_BUILD) / (earlier_builds * (earlier_builds + 1)) if earlier_builds else _FIRST_BUILD
        )
        # On a machine with two speeds, n pairs all show the same false change up to once in 4ⁿ, and t cannot tell.
        self._first_look = math.ceil(math.log(2 / rate, 4))
        self._looks: Looks = ()
        self._spent = 0.0
        self._critical: dict[int, float] = {}

    def advance(self, pairs: int, progress: float) -> None:
        """`progress` is the share of the budget that is used; 1 makes this the last look."""
        self._critical = {}
        if pairs >= self._first_look or progress >= 1:
            count = len(self._looks) + 1
            share = 1 if progress >= 1 else _EARLY * count / (count + 1) + (1 - _EARLY) * progress**8
            self._looks += ((pairs, self._rate * (share - self._spent)),)
            self._spent = share

    def critical(self, earlier_pairs: int) -> float:
        """What t must exceed now, for a metric that began the build with this many pairs."""
        if not self._looks or self._looks[-1][0] + earlier_pairs < 2:
            return math.inf
        if earlier_pairs not in self._critical:
            self._critical[earlier_pairs] = critical_t(tuple((earlier_pairs + n, spent) for n, spent in self._looks))
        return self._critical[earlier_pairs]
