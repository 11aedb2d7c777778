"""A running mean and its standard error, by Welford's method."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from scipy.special import stdtr


@dataclass
class Moments:
    count: int = 0
    mean: float = 0
    squares: float = 0

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        moments = cls()
        for value in values:
            moments.add(value)
        return moments

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)

    @property
    def variance(self) -> float:
        return self.squares / (self.count - 1) if self.count > 1 else math.inf

    @property
    def p_value(self) -> float:
        """The p-value of the one-sided t-test that the mean is above zero."""
        return one_sided_p(self.mean, self.margin(1), self.count - 1)

    def margin(self, critical: float) -> float:
        if math.isinf(critical) or self.count < 2:
            return math.inf
        return critical * math.sqrt(self.variance / self.count)


def one_sided_p(mean: float, error: float, degrees_of_freedom: int) -> float:
    if degrees_of_freedom < 1:
        return 1
    return float(stdtr(degrees_of_freedom, -mean / error)) if error else float(mean <= 0)
