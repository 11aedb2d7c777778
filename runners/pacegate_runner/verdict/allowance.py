"""How far a checked array may be from the base's through rounding alone, and how far it is."""

import re
from dataclasses import dataclass

import numpy as np

from pacegate_runner.verdict.check_records import Call, Part, Vector

_MANTISSA_BITS = {"float64": 52, "float128": 52, "float32": 23, "float16": 10, "tfloat32": 10, "bfloat16": 7}
_MANTISSA_BITS["float"] = _MANTISSA_BITS["float32"]  # a Python float is often a tensor's `.item()`
_DIGITS_THAT_AGREE = 2 / 3
_GROWTH_IN_A_STEP = 4  # training feeds one step's rounding into the next
_MOST_GROWN = 0.01
_PEAK = 4  # the largest of a few hundred rounding errors may be this many times their root mean square
_SKETCH_ROUNDING = 1e-12
_LARGEST_RATIO = 1e12  # stands for the ratio to a base of zero


def rounding(part: Part, computed_in: str | None, updates: int) -> float:
    """Return the relative difference that a reordering of the same arithmetic may cause."""
    if not (own := _epsilon(part.dtype)):
        return _SKETCH_ROUNDING if part.norms else 0
    allowed: float = own**_DIGITS_THAT_AGREE
    if computed_in and own >= _epsilon("float32"):
        # A single number, such as a loss, is usually a mean, in which most of the rounding cancels.
        allowed = max(allowed, _epsilon(computed_in) ** (_DIGITS_THAT_AGREE if part.shape else 1))
    grown: float = own**_DIGITS_THAT_AGREE * _GROWTH_IN_A_STEP ** min(updates, 30)
    return max(allowed, min(grown, _MOST_GROWN))


def _epsilon(dtype: str) -> float:
    """Return the gap between 1 and the next number of a dtype, or 0 for integers."""
    small = re.fullmatch(r"float\d_e\dm(\d)\w*", dtype)
    bits = int(small[1]) if small else _MANTISSA_BITS.get(dtype)
    return 0 if bits is None else 2.0**-bits


def root_mean_square(numbers: Vector) -> float:
    return float(np.sqrt(numbers @ numbers / len(numbers))) if len(numbers) else 0


@dataclass(frozen=True)
class Allowance:
    """Measures differences from one part of the base. It depends on nothing that the head recorded."""

    part: Part
    call: Call
    relative: float  # the default, from `rounding`
    floor: float = 0  # the least magnitude to assume, for a value that is near zero only because its terms cancel

    def size(self, differences: Vector) -> float:
        """Return the differences as one share of the base's magnitude: the typical one, unless a few stand out."""
        return _typical(_ratios(differences, self._scales))

    def excess(self, differences: Vector) -> float:
        """Return the differences as a multiple of what is allowed."""
        if not self.call.has_tolerance:
            return _typical(_ratios(differences, self.relative * self._scales))
        magnitudes = self.part.magnitudes
        rtol = max(self.call.rtol or 0, _SKETCH_ROUNDING if self.part.norms else 0)
        with np.errstate(over="ignore"):
            ratios = _ratios(differences, (self.call.atol or 0) + rtol * magnitudes)
        return _typical(ratios) if self.part.norms else float(ratios.max(initial=0))

    @property
    def _scales(self) -> Vector:
        magnitudes = self.part.magnitudes
        return np.maximum(magnitudes, max(root_mean_square(magnitudes), self.floor))


def _ratios(differences: Vector, scales: Vector) -> Vector:
    with np.errstate(all="ignore"):
        return np.minimum(np.where(differences == 0, 0, abs(differences) / scales), _LARGEST_RATIO)


def _typical(ratios: Vector) -> float:
    return max(root_mean_square(ratios), float(ratios.max(initial=0)) / _PEAK)
