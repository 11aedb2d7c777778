"""A second test for a slowdown, which ignores the few pairs in which a process was disturbed.

It drops the pairs furthest from the median, and multiplies its p-value by the number of ways to choose them, so the
choice cannot add false alarms. It can only fail a metric: a pass always counts every pair.
"""

import math
import statistics
from collections.abc import Sequence

from pacegate_runner.verdict.alpha_spending import fewest_pairs
from pacegate_runner.verdict.moments import Moments

_ONE_IN = 5  # at most one pair in this many is dropped
_FAR = 4  # an outlier's least distance, in standard deviations of the other pairs
OUTLIERS_SHARE = 0.05  # this test's share of the rate of false alarms


def undisturbed_pairs(losses: Sequence[float], tolerated: float, rate: float) -> list[int] | None:
    """Return the indexes of the pairs that show a significant loss once outliers are dropped, or None."""
    count, fewest = len(losses), fewest_pairs(rate)
    if count <= fewest or (middle := statistics.median(losses)) <= tolerated:
        return None
    nearest_first = sorted(range(count), key=lambda pair: abs(losses[pair] - middle))
    look = count - fewest
    for left_out in range(1, min(count // _ONE_IN, look) + 1):
        kept = Moments.of(losses[pair] for pair in nearest_first[:-left_out])
        nearest_outlier, ways = losses[nearest_first[-left_out]], math.comb(count, left_out)
        is_far = abs(nearest_outlier - kept.mean) > _FAR * math.sqrt(kept.variance)
        # A machine with two speeds gives a loss, no change or an equal gain, without any disturbance.
        may_be_two_speeds = abs(nearest_outlier) < 1.5 * kept.mean and ways / 4**kept.count > rate * OUTLIERS_SHARE
        level = rate * OUTLIERS_SHARE / (look * (look + 1)) / 2**left_out / ways
        if is_far and not may_be_two_speeds and kept.mean > tolerated and kept.p_value <= level:
            return sorted(nearest_first[:-left_out])
    return None
