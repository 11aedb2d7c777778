"""One number that a benchmark reported."""

from dataclasses import dataclass

from runners.protocol import Better


@dataclass(frozen=True)
class Metric:
    name: str
    value: float
    unit: str
    better: Better


class UnreadableResult(Exception):
    pass
