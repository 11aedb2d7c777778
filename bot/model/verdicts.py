"""What a rule wants to be true."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from bot.model.builds import State
from bot.model.effects import Effect
from bot.model.merging import Applicant
from bot.model.problems import Problem


@dataclass(frozen=True)
class Need:
    """Something that a pull request lacks, in few enough words to share a status line."""

    what: str
    is_failure: bool = False
    job: str | None = None  # if all that it lacks is a pass of this one


class Wish(IntEnum):
    """What a rule wants of a label. A label that the bot added goes again once no rule wants it.

    Where rules differ, the later of these wins.
    """

    UNTRUE = 1  # it goes if this bot added it, or the one that it replaces may have
    ONCE = 2  # a person may remove it
    ABSENT = 3  # whoever added it
    PRESENT = 4

    @classmethod
    def exactly_if(cls, condition: object) -> "Wish":
        return cls.PRESENT if condition else cls.ABSENT


@dataclass(frozen=True)
class Notice:
    """A comment that is kept up to date. One that is `only_if_posted` replaces an earlier text or stays unsaid."""

    body: str
    only_if_posted: bool = False
    leads: bool = False  # comes before the pass's other comments


@dataclass(frozen=True)
class Check:
    key: str  # tells it from the pull request's other checks
    name: str
    sha: str
    state: State
    title: str
    summary: str
    url: str | None
    is_advisory: bool = False
    problems: tuple[Problem, ...] = ()  # shown on their lines


@dataclass(frozen=True)
class Verdict:
    needs: tuple[Need, ...] = ()
    labels: Mapping[str, Wish] = field(default_factory=dict)
    notices: Mapping[str, Notice | None] = field(default_factory=dict)  # None deletes it
    checks: tuple[Check, ...] = ()
    effects: Mapping[str, Effect] = field(default_factory=dict)  # a write happens once for each key
    applicant: Applicant | None = None
    in_queue: str | None = None  # where it stands, for the status, while that is all that it waits for

    def __or__(self, other: "Verdict") -> "Verdict":
        return Verdict(
            needs=self.needs + other.needs,
            labels={
                **self.labels,
                **{name: max(wish, self.labels.get(name, wish)) for name, wish in other.labels.items()},
            },
            notices={**self.notices, **other.notices},
            checks=self.checks + other.checks,
            effects={**self.effects, **other.effects},
            applicant=other.applicant or self.applicant,
            in_queue=other.in_queue or self.in_queue,
        )
