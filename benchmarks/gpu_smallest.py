"""The search of `benchmarks.gpu` for the smallest slowdown that a build of five minutes catches."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from benchmarks.gpu_cases import BUILD_SECONDS, Case
from pacegate_runner.figures import percent, span

AIM = 0.01
SLOWDOWNS = (0.005, AIM, 0.02, 0.04, 0.08)
_SHORTEST_SECONDS = 60


def planted(case: Case, slowdown: float) -> Case:
    """The gate fails only what it estimates to be beyond the tolerance, so that is set to half the slowdown."""
    period = round(1 / slowdown) - 1
    return replace(
        case,
        name=f"{case.name}-{percent(slowdown)}",
        title=f"{case.title}, {percent(slowdown)} slower, with a tolerance of {percent(slowdown / 2)}",
        amount=period,
        known_change=-1 / (period + 1),
        tolerance=slowdown / 2,
    )


def search(
    catches: Callable[[float], bool], seconds_left: Callable[[], float], slowdowns: Sequence[float] = SLOWDOWNS
) -> tuple[float | None, str]:
    """Returns the smallest slowdown that was caught, and a summary.

    It starts at the aim, and goes down while slowdowns are caught, or else up until one is.
    """
    caught: dict[float, bool] = {}
    findings, index = [], slowdowns.index(AIM) if AIM in slowdowns else 0
    while 0 <= index < len(slowdowns) and slowdowns[index] not in caught:
        if (seconds := min(seconds_left(), BUILD_SECONDS)) < _SHORTEST_SECONDS:
            findings.append(f"no time was left to try {percent(slowdowns[index])}")
            break
        is_caught = caught[slowdowns[index]] = catches(slowdowns[index])
        findings.append(
            f"{percent(slowdowns[index])} was {'caught' if is_caught else f'missed, given {span(seconds)}'}"
        )
        index += -1 if is_caught else 1
    smallest = min((slowdown for slowdown in caught if caught[slowdown]), default=None)
    size = "none" if smallest is None else percent(smallest)
    return smallest, f"The smallest slowdown caught in five minutes: {size} ({'; '.join(findings)})."
