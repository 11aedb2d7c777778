"""The `turn_labels`, `reminders` and `stale` sections of the config."""

import re
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from pacegate_bot.model.labels import blocks_merging, normalized
from pacegate_bot.model.waiting_on import Phase
from pacegate_bot.settings.labels import Label
from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Duration, Items

_ALWAYS_EXEMPT = ("lifecycle/frozen", "help wanted", "good first issue", "triage/accepted")


def _not_meant_as_months(value: Any) -> Any:
    if (match := re.fullmatch(r"(\d\d?)\s*m", str(value).strip().lower())) and 0 < int(match[1]) <= 24:
        raise ValueError(f"{match[0]} is minutes; for months, write days, as in {int(match[1]) * 30}d")
    return value


Wait = Annotated[Duration, BeforeValidator(_not_meant_as_months)]
PerDay = Annotated[int, Field(ge=1, le=1000)]


class TurnLabels(Section):
    work_in_progress: Label = "pr-work-in-progress"
    testing: Label = "pr-awaiting-testing"
    review: Label = "pr-awaiting-review"
    response: Label = "pr-awaiting-response"
    merge: Label = "pr-awaiting-merge"

    @property
    def names(self) -> dict[Phase, str]:
        return {phase: getattr(self, phase.name.lower()) for phase in Phase}

    def phase_of(self, label: str) -> Phase | None:
        return next((phase for phase, name in self.names.items() if normalized(name) == normalized(label)), None)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        for phase, name in self.names.items():
            if self.phase_of(name) is not phase:
                raise ValueError(f"'{name}' is the name of two of these labels")
            if blocks_merging(name):
                raise ValueError(f"'{name}' would block merging; these labels only show who is being waited on")
        return self


class RemindersConfig(Section):
    after: Wait = timedelta(days=7)  # each later wait is twice as long
    times: int = Field(default=3, ge=1, le=10)
    per_day: PerDay = 20
    exempt_labels: Items = ()


class StaleConfig(Section):
    after: Wait = timedelta(days=60)
    close_after: Wait = timedelta(days=7)
    close: bool = True
    label: Label = "lifecycle/stale"
    per_day: PerDay = 20
    issues: bool = True
    waiting_labels: Items = ("needs-info", "triage/needs-information")  # an issue with one waits on its author
    exempt_labels: Items = ()
    exempt_drafts: bool = False
    exempt_milestones: bool = True
    exempt_assigned_issues: bool = True

    @property
    def all_exempt_labels(self) -> tuple[str, ...]:
        return (*_ALWAYS_EXEMPT, *self.exempt_labels)

    @model_validator(mode="after")
    def _label_has_no_other_meaning(self) -> Self:
        """Rejects a stale label with another meaning: adding it would end the staleness, and so remove it again."""
        taken = map(normalized, (*self.all_exempt_labels, *self.waiting_labels))
        if blocks_merging(self.label) or normalized(self.label) in taken:
            raise ValueError(
                f"'{self.label}' is already an exempt, blocking or waiting label; give 'label' another name"
            )
        return self
