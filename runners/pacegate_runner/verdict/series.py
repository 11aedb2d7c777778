"""One metric's pairs, expressed as losses: differences between the sides, signed so that more is worse."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from pacegate_runner.protocol import Better, Samples
from pacegate_runner.verdict.moments import Moments

_LARGEST_LOG = 50
_LARGE = math.log(1.1)  # a loss is large if it is this far beyond the tolerance
_SLACK = 1 + 1e-9  # an exact metric that is right at its tolerance is within it


def typical(values: Sequence[float]) -> float:
    if min(values) == max(values):
        return values[0]  # exactly, so that a count at its threshold meets it
    return statistics.geometric_mean(values) if min(values) > 0 else statistics.fmean(values)


@dataclass
class Series:
    """This and earlier builds' pairs. Losses are log-ratios, or scaled differences if a value is not positive."""

    better: Better
    tolerance: float
    earlier: Samples = field(default_factory=Samples)
    failed_before: bool = False
    is_gated: bool = True
    may_be_rounded: bool = True  # true of a time, but not of a count

    def __post_init__(self) -> None:
        self.base: list[float] = []  # of this build
        self.head: list[float] = []
        self.pooled: list[tuple[float, float]] = []  # earlier builds' pairs, and then this one's
        self.losses: list[float] = []
        self.moments = Moments()
        self.is_positive = True
        self._sign = -1 if self.better == "higher" else 1
        self._scale = 1.0
        self._base_size = 0.0
        self.tolerated = self._sign * math.log1p(self._sign * self.tolerance) * _SLACK  # as a loss
        for base, head in zip(self.earlier.base, self.earlier.head, strict=True):
            self._pool(base, head)

    def add(self, base: float, head: float) -> None:
        self.base.append(base)
        self.head.append(head)
        self._pool(base, head)

    def _pool(self, base: float, head: float) -> None:
        self.pooled.append((base, head))
        self.is_positive &= base > 0 and head > 0
        if self.is_positive:
            self.losses.append(self._sign * (math.log(head) - math.log(base)))
            self.moments.add(self.losses[-1])
            return
        self._base_size = statistics.fmean(abs(base) for base, _ in self.pooled)
        self._scale = max(abs(value) for pair in self.pooled for value in pair) or 1
        self.losses = [self._sign * (head / self._scale - base / self._scale) for base, head in self.pooled]
        self.moments = Moments.of(self.losses)
        self.tolerated = self.tolerance * self._base_size / self._scale * _SLACK

    @property
    def is_constant(self) -> bool:
        """Whether each side has given the same value in every pair, as a count does."""
        return len(set(self.pooled)) == 1

    @property
    def is_within_rounding(self) -> bool:
        """Whether the sides differ by only about one unit in the values' last digit."""
        values = (Decimal(str(value)).normalize() for pair in self.pooled for value in pair)
        places = max(-int(value.as_tuple().exponent) for value in values)
        difference = statistics.fmean(head - base for base, head in self.pooled)
        return self.may_be_rounded and abs(difference) < 1.5 * 10.0 ** -max(places, 0)

    @property
    def size(self) -> float:
        """The larger of the mean and the median loss. A disturbed process of the base lowers only the mean."""
        return max(self.moments.mean, statistics.median_low(self.losses))

    @property
    def is_large(self) -> bool:
        return self.size >= self.tolerated + _LARGE

    def difference(self, loss: float) -> float:
        """Convert a loss to head − base. It applies only if some value is not positive."""
        return self._sign * loss * self._scale

    def change(self, loss: float) -> float | None:
        """Convert a loss to head/base − 1, or to None if that is unbounded."""
        difference = self._sign * loss
        if difference == 0:
            return 0
        if self.is_positive:
            return math.expm1(difference) if abs(difference) < _LARGEST_LOG else None
        ratio = difference * self._scale / self._base_size if self._base_size else math.inf
        return ratio if math.isfinite(ratio) else None
