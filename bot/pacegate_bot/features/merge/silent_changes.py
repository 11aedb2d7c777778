"""Detects a pull request that can become ready without any change that a sweep or a poll would see."""

from collections.abc import Sequence

from pacegate_bot.model.decision import Requirement, RequirementKind

UNSETTLED = "unsettled"  # stored instead of the key that a sweep compares, so that every sweep reconciles it


def awaits_only_threads(requirements: Sequence[Requirement]) -> bool:
    """Whether only unresolved threads remain. Resolving one does not change the pull request's update time."""
    return bool(requirements) and all(each.kind is RequirementKind.RESOLVED_THREADS for each in requirements)
