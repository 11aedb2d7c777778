"""Whom a pull request is waiting on, and since when."""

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
    facts: str | None = None  # the pull request's state at that time; None until it is reconciled


@dataclass(frozen=True)
class PhaseStart:
    """When the current phase began. It is stored because GitHub does not say when a conflict or a failure began."""

    phase: Phase
    since: datetime
    failing_since: datetime | None = None
    last_pin_at: datetime | None = None


class NudgeKind(StrEnum):
    """The kinds of unprompted comment. The value also starts the keys of their effects."""

    REMINDER = "reminder"
    STALE = "stale"


@dataclass(frozen=True)
class Nudge:
    """A rule's request to post an unprompted comment at `at`. A sweep allows it, within a daily limit."""

    at: datetime
    per_day: int


def is_nudge_key(effect_key: str) -> bool:
    return effect_key.partition("-")[0] in tuple(NudgeKind)
