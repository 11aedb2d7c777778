"""Checks a metric against its threshold, an absolute floor or ceiling."""

from collections.abc import Sequence

from pacegate_runner.devices import threshold_for
from pacegate_runner.protocol import Better, Device, Limits, ThresholdCheck


def meets(value: float, threshold: float, better: Better) -> bool:
    return value >= threshold if better == "higher" else value <= threshold


def check_threshold(
    limits: Limits, device: Device, better: Better, head: float, base: float | None
) -> ThresholdCheck | None:
    if (threshold := threshold_for(limits.thresholds, device)) is None:
        return None
    met, base_met = meets(head, threshold, better), None if base is None else meets(base, threshold, better)
    excused = not met and base_met is False and limits.if_base_misses == "warn"
    return ThresholdCheck(value=threshold, met=met, base_met=base_met, excused=excused)


def is_sure_miss(threshold: float, better: Better, values: Sequence[float]) -> bool:
    """Whether at least four runs all missed the threshold, by more than their own spread."""
    best = max(values) if better == "higher" else min(values)
    return len(values) >= 4 and not meets(best, threshold, better) and abs(threshold - best) > max(values) - min(values)
