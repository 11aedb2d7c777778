"""Tells a pull request that can become ready without any change that a sweep or a poll would see."""

from collections.abc import Sequence

from pacegate_bot.model.decision import Requirement, RequirementKind

UNSETTLED = "unsettled"  # in place of the key that a sweep compares, so that each sweep asks for a pass


def awaits_only_threads(needs: Sequence[Requirement]) -> bool:
    """Resolving a thread does not change the time at which a pull request was last updated."""
    return bool(needs) and all(each.kind is RequirementKind.RESOLVED_THREADS for each in needs)
