"""What a benchmark imports. It needs only the standard library, and Python 3.9.

for _ in pacegate_bench.steps(work=128, unit="images"):
    train_step()
"""

from pacegate_bench.reporting import report
from pacegate_bench.timing import steps

__all__ = ["report", "steps"]
