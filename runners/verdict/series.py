"""One metric's pairs, and the mean difference that they show."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from runners.protocol import Better, Comparison, Finding, Samples

_LARGEST_LOG = 50


def typical(values: Sequence[float]) -> float:
    if min(values) == max(values):
        return values[0]  # exactly, so that a count at its threshold meets it
    return statistics.geometric_mean(values) if min(values) > 0 else statistics.fmean(values)


@dataclass
class Moments:
    """A running mean and its standard error, by Welford's method."""

    count: int = 0
    mean: float = 0
    squares: float = 0

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)

    @property
    def variance(self) -> float:
        return self.squares / (self.count - 1) if self.count > 1 else math.inf

    def margin(self, critical: float) -> float:
        if math.isinf(critical) or self.count < 2:
            return math.inf
        return critical * math.sqrt(self.variance / self.count)


@dataclass
class Series:
    """Pairs are compared as log-ratios. With a zero or negative value among them, as differences."""

    better: Better
    tolerance: float
    earlier: Samples = field(default_factory=Samples)
    failed_before: bool = False

    def __post_init__(self) -> None:
        self.base: list[float] = []
        self.head: list[float] = []
        self._logs, self._differences, self._scale = Moments(), Moments(), Moments()
        self._sign = -1 if self.better == "higher" else 1
        for base, head in zip(self.earlier.base, self.earlier.head, strict=True):
            self._pool(base, head)

    def add(self, base: float, head: float) -> None:
        self.base.append(base)
        self.head.append(head)
        self._pool(base, head)

    def _pool(self, base: float, head: float) -> None:
        self._differences.add(head - base)
        self._scale.add(abs(base))
        if base > 0 and head > 0:
            self._logs.add(math.log(head) - math.log(base))

    @property
    def _is_positive(self) -> bool:
        return self._logs.count == self._differences.count

    def finding(self, fail_critical: float, pass_critical: float) -> Finding:
        moments = self._logs if self._is_positive else self._differences
        if self._is_positive:
            allowed = self._sign * math.log1p(self._sign * self.tolerance)
        else:
            allowed = self.tolerance * self._scale.mean
        allowed *= 1 + 1e-9  # an exact metric that is right at its tolerance is within it
        loss = self._sign * moments.mean
        if loss > allowed and loss > moments.margin(fail_critical):
            return Finding.FAIL
        return Finding.PASS if loss + moments.margin(pass_critical) <= allowed else Finding.INCONCLUSIVE

    def comparison(self, finding: Finding, critical: float) -> Comparison:
        moments = self._logs if self._is_positive else self._differences
        margin = moments.margin(critical)
        stands = self.failed_before and finding is Finding.INCONCLUSIVE
        return Comparison(
            finding=Finding.FAIL if stands else finding,
            base=typical(self.base),
            change=self._relative(moments.mean),
            low=self._relative(moments.mean - margin),
            high=self._relative(moments.mean + margin),
            tolerance=self.tolerance,
            pairs=moments.count,
            stands=stands,
        )

    def _relative(self, difference: float) -> float | None:
        if self._is_positive:
            return math.expm1(difference) if abs(difference) < _LARGEST_LOG else None
        if difference == 0:
            return 0
        return ratio if self._scale.mean and math.isfinite(ratio := difference / self._scale.mean) else None
