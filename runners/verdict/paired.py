"""Compares head with base by a paired t-test on log-ratios, looked at after fixed numbers of pairs."""

import math
import statistics
from collections.abc import Sequence

from scipy.special import stdtrit

from runners.protocol import Better, Comparison, Finding

LOOKS = (3, 5, 8, 12)
FALSE_ALARM_RATE = 0.01
FALSE_PASS_RATE = 0.05


def compare(base: Sequence[float], head: Sequence[float], better: Better, tolerance: float, metrics: int) -> Comparison:
    """Each error rate is shared out over the looks, and the false alarms also over the job's metrics."""
    logs = [math.log(after / before) for before, after in zip(base, head, strict=True)]
    mean, error = statistics.fmean(logs), statistics.stdev(logs) / math.sqrt(len(logs))

    def margin(rate: float) -> float:
        return float(stdtrit(len(logs) - 1, 1 - rate / len(LOOKS))) * error

    loss = -mean if better == "higher" else mean
    allowed = -math.log1p(-tolerance) if better == "higher" else math.log1p(tolerance)
    if loss > allowed and loss > margin(FALSE_ALARM_RATE / metrics):
        finding = Finding.FAIL
    else:
        finding = Finding.PASS if loss + margin(FALSE_PASS_RATE) <= allowed else Finding.INCONCLUSIVE
    return Comparison(
        finding=finding,
        base=statistics.geometric_mean(base),
        change=math.expm1(mean),
        low=math.expm1(mean - margin(FALSE_PASS_RATE)),
        high=math.expm1(min(mean + margin(FALSE_PASS_RATE), 50)),
        tolerance=tolerance,
    )
