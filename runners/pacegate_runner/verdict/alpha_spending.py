"""Alpha spending: divides an error rate among a patch's builds, and among a build's looks, one after each pair."""

import math

from pacegate_runner.verdict.boundary import Looks, critical_t

_FIRST_BUILD = 0.9
_EARLY = 1 / 3
_HALF_SPENT_AFTER = 6  # pairs past the budget


def share_of_build(earlier_builds: int) -> float:
    """Return a build's share of the error rate. The shares of all of a patch's builds add up to one."""
    return (1 - _FIRST_BUILD) / (earlier_builds * (earlier_builds + 1)) if earlier_builds else _FIRST_BUILD


def fewest_pairs(rate: float) -> int:
    """Return the pairs needed before the first look. With two machine speeds, n pairs agree by chance once in 4ⁿ."""
    return math.ceil(math.log(2 / rate, 4))


class AlphaSpending:
    """The critical values of one one-sided test, for each look of one build.

    A third of the rate goes to the first looks, so that a large change ends a build at once. The share `late` is spent
    towards the end of the budget, where it does most for a change near the tolerance, and the share `past_budget` on
    the pairs that follow it. What these leave is for a last look.
    """

    def __init__(self, rate: float, earlier_builds: int, *, late: float, past_budget: float) -> None:
        self.rate = rate * share_of_build(earlier_builds)
        self.first_look = fewest_pairs(rate)
        self._late, self._past_budget = late, past_budget
        self._shares: list[float] = []  # spent up to each pair
        self._critical: dict[tuple[int, int, float | None], float] = {}

    def advance(self, progress: float, pairs_past_budget: int = 0) -> None:
        """Move on to the next pair. `progress` is the share of the budget that is used, from 0 to 1."""
        looks = max(len(self._shares) + 2 - self.first_look, 0)
        early = _EARLY * (1 if progress >= 1 else looks / (looks + 1))
        past = self._past_budget * pairs_past_budget / (pairs_past_budget + _HALF_SPENT_AFTER)
        self._shares.append(early + self._late * progress**8 + past)

    def critical(self, pairs: int, earlier_pairs: int = 0, last_share: float | None = None) -> float:
        """Return the critical t for a metric with this many pairs from this build and from earlier ones.

        `last_share` makes this the last look, and raises the total spent to that share of the rate.
        """
        key = pairs, earlier_pairs, last_share
        if key not in self._critical:
            looks = self._looks(*key)
            self._critical[key] = critical_t(looks) if looks and looks[-1][0] > 1 else math.inf
        return self._critical[key]

    def _looks(self, pairs: int, earlier_pairs: int, last_share: float | None) -> Looks:
        shares = {count: self._shares[count - 1] for count in range(self.first_look, pairs + 1)}
        if last_share is not None:
            shares[pairs] = max(last_share, shares.get(pairs, 0))
        spent = (0.0, *shares.values())
        return tuple(
            (earlier_pairs + count, self.rate * (share - before))
            for (count, share), before in zip(shares.items(), spent, strict=False)
        )
