"""Matching the names that people write, such as `H100` or `8xH100`, against a device."""

import re
from collections.abc import Iterable, Mapping

from runners.protocol import Device, Offer

ANY_DEVICE = "*"
_COUNTED = re.compile(r"(\d+)\s*[x×]\s*(.+)", re.IGNORECASE)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def _specificity(key: str, device: Device) -> tuple[bool, int] | None:
    """How closely `key` describes the device, or None if it does not. Whole words only: H200 is not GH200."""
    if key == ANY_DEVICE:
        return False, -1
    counted = _COUNTED.fullmatch(key.strip())
    if counted and int(counted[1]) != device.count:
        return None
    wanted, name = _words(counted[2] if counted else key), _words(device.name)
    if wanted in (["cpu"], ["gpu"]):
        return (bool(counted), 0) if wanted == [device.kind] else None
    if wanted and any(name[start : start + len(wanted)] == wanted for start in range(len(name))):
        return bool(counted), len(wanted)
    return None


def threshold_for(thresholds: Mapping[str, float], device: Device) -> float | None:
    """The value under the key that describes the device most closely."""
    ranks = {key: rank for key in thresholds if (rank := _specificity(key, device)) is not None}
    return thresholds[max(ranks, key=ranks.__getitem__)] if ranks else None


def fits(runs_on: Iterable[str], offer: Offer) -> bool:
    labels = {label.lower() for label in offer.labels}
    return all(wanted.lower() in labels or _specificity(wanted, offer.device) is not None for wanted in runs_on)
