"""The loops that the kit's pytest plugin makes, one for each benchmark of a suite: their names and their lengths."""

from pacegate_runner.measure.pacing import LoopBudget

_PREFIX = "pytest "
# A suite has many loops, and its verdicts need at least eight pairs whatever their length, so its loops are short.
SHORTEST_SECONDS = 0.02
_STRETCHED_SECONDS = 0.05  # to which a shorter loop may go on, to reach its number of steps


def is_test(loop: str) -> bool:
    return loop.startswith(_PREFIX)


def node_id(loop: str) -> str:
    return loop.removeprefix(_PREFIX)


def shortened(budget: LoopBudget, seconds: float = SHORTEST_SECONDS) -> LoopBudget:
    """Cut a budget down to a test's, of about this many seconds."""
    return LoopBudget(min(budget.seconds, seconds), budget.steps, min(budget.limit, max(seconds, _STRETCHED_SECONDS)))
