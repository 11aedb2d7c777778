"""The final tests, which find large changes among many metrics when there is no time for more pairs.

With three pairs and fifty metrics, an even split of the error rate cannot make even a tenfold slowdown significant.
Here each metric's share grows with the mean square of its losses. For unchanged code with normal noise that is
independent of t, so the rate still holds (Westfall, Kropf and Finos's weighted test), and goes to the large changes.
"""

import math
import statistics
from collections.abc import Mapping

from pacegate_runner.verdict.moments import Moments, one_sided_p
from pacegate_runner.verdict.series import Series

# How far past the tolerance every pair, and the median pair, must be when there are a hundred metrics or more.
_EVERY_PAIR, _MIDDLE_PAIR = math.log(1.4), math.log(1.7)
_ONE_MAY_DIFFER_FROM = 5  # from this many pairs on, one may fall short of `_EVERY_PAIR`


def significant_changes(metrics: Mapping[str, Series], rate: float, sign: int) -> set[str]:
    """Return the metrics with a significant loss, or with `sign` −1 gain, whose estimate exceeds the tolerance."""
    weights = {
        name: (sum(loss**2 for loss in series.losses) / len(series.losses)) ** 2
        for name, series in metrics.items()
        if series.is_positive
    }
    total = sum(weights.values())
    changed = (name for name in weights if sign * metrics[name].moments.mean > metrics[name].tolerated)
    return {name for name in changed if _p_value(metrics[name], sign) * total <= rate * weights[name]}


def is_beyond_any_noise(series: Series, metrics: int) -> bool:
    """Whether the median pair is far past the tolerance, and so is every pair (or all but one, of five or more).

    Runs with 15% noise meet this in under 1 build in 500. The margins are smaller when there are fewer metrics.
    """
    scale = min(0.6 + 0.2 * math.log10(metrics), 1)
    excess = sorted((loss - series.tolerated) / scale for loss in series.losses)
    least = excess[len(excess) >= _ONE_MAY_DIFFER_FROM]
    return series.is_positive and len(excess) > 2 and least >= _EVERY_PAIR and statistics.median(excess) >= _MIDDLE_PAIR


def _p_value(series: Series, sign: int) -> float:
    """Take the better of two t-tests: paired, which cancels drift, and unpaired, with more degrees of freedom."""
    loss, count = series.moments, series.moments.count
    base, head = (Moments.of(map(math.log, side)) for side in zip(*series.pooled, strict=True))
    paired = one_sided_p(sign * loss.mean, loss.margin(1), count - 1)
    unpaired = one_sided_p(sign * loss.mean, math.hypot(base.margin(1), head.margin(1)), 2 * count - 2)
    return 2 * min(paired, unpaired)
