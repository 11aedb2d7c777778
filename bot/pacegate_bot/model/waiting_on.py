"""Whose turn it is on a pull request, and since when."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Phase(StrEnum):
    WORK_IN_PROGRESS = "work-in-progress"
    TESTING = "testing"
    REVIEW = "review"
    RESPONSE = "response"
    MERGE = "merge"

    @property
    def is_authors(self) -> bool:
        return self in (Phase.WORK_IN_PROGRESS, Phase.RESPONSE)


@dataclass(frozen=True)
class WaitingOverride:
    """A phase that a person has set."""

    phase: Phase
    at: datetime
    facts: str | None = None  # as they were then; None until a pass has seen them


@dataclass(frozen=True)
class PhaseStart:
    """What no snapshot dates: a conflict or a failed check says nothing of when it began."""

    phase: Phase
    since: datetime
    failing_since: datetime | None = None
    last_pin_at: datetime | None = None


class NudgeKind(StrEnum):
    """Also how the keys of its effects start."""

    REMINDER = "reminder"
    STALE = "stale"


@dataclass(frozen=True)
class Nudge:
    """A rule's request to speak up unasked at a time. A sweep grants it, within the repository's daily number."""

    at: datetime
    per_day: int


def is_of_a_nudge(effect_key: str) -> bool:
    return effect_key.partition("-")[0] in tuple(NudgeKind)
