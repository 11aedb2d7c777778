"""Estimates a benchmark's noise, sensitivity and a safe threshold, from unchanged code measured against itself."""

import math
import statistics
from dataclasses import dataclass

from pacegate_runner.protocol import MetricResult
from pacegate_runner.verdict.alpha_spending import AlphaSpending
from pacegate_runner.verdict.sequential_test import FALSE_ALARM_RATE

# Machines drift by more than one calibration shows, so thresholds are loose. The comparison catches small slowdowns.
THRESHOLD_MARGIN = 0.25
_NINE_IN_TEN = statistics.NormalDist().inv_cdf(0.9)


@dataclass(frozen=True)
class Calibration:
    noise: float | None  # the standard deviation of a pair's ratio; None if a value is not positive
    catchable: float | None  # the smallest loss that fails nine builds in ten
    threshold: float


def calibrate(metric: MetricResult, metrics: int) -> Calibration:
    values, is_floor = metric.samples.base + metric.samples.head, metric.better == "higher"
    worst = min(values) if is_floor else max(values)
    threshold = float(f"{worst + abs(worst) * (-THRESHOLD_MARGIN if is_floor else THRESHOLD_MARGIN):.3g}")
    if metric.comparison is None or min(values) <= 0:
        return Calibration(None, None, threshold)
    logs = [math.log(head / base) for base, head in zip(metric.samples.base, metric.samples.head, strict=True)]
    spending, noise = AlphaSpending(FALSE_ALARM_RATE / metrics, 0, late=0, past_budget=0), statistics.stdev(logs)
    for pairs in range(1, len(logs) + 1):
        spending.advance(pairs / len(logs))
    critical = spending.critical(len(logs), last_share=1)
    error, sign = noise / math.sqrt(len(logs)), -1 if is_floor else 1
    # To fail, the estimate must exceed both the tolerance and the significance boundary, which is itself an estimate.
    past_tolerance = sign * math.log1p(sign * metric.comparison.tolerance) + _NINE_IN_TEN * error
    past_boundary = (critical + _NINE_IN_TEN * math.sqrt(1 + critical**2 / (2 * (len(logs) - 1)))) * error
    return Calibration(noise, abs(math.expm1(sign * min(max(past_tolerance, past_boundary), 50))), threshold)
