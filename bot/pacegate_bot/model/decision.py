"""`Decision`, the desired state that a rule returns, and its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from pacegate_bot.model.annotations import Annotation
from pacegate_bot.model.builds import State
from pacegate_bot.model.effects import Effect
from pacegate_bot.model.merge_queue import QueueEntry
from pacegate_bot.model.waiting_on import Nudge, NudgeKind, PhaseStart, WaitingOverride


class Party(Enum):
    """Who must act to meet a requirement."""

    AUTHOR = auto()
    MAINTAINERS = auto()
    MACHINES = auto()
    NOBODY = auto()  # it follows from another requirement


class RequirementKind(Enum):
    """Marks the few requirements that other rules must recognise, so that none compares their wording."""

    OTHER = auto()
    OK_TO_TEST = auto()
    UP_TO_DATE = auto()
    RESOLVED_THREADS = auto()


@dataclass(frozen=True)
class Requirement:
    """Something that a pull request needs before it merges. `what` is short, as it shares the status line."""

    what: str
    is_failure: bool = False
    job: str | None = None  # set if it only waits for this job to pass
    party: Party = Party.MAINTAINERS  # the safe default: only waiting on the author leads to closing
    action: str = ""  # what to do about it, in Markdown that follows "please"
    people: tuple[str, ...] = ()  # the maintainers who should act, if not just any
    can_be_disputed: bool = False  # a failure; if the author replies, it waits on the maintainers
    kind: RequirementKind = RequirementKind.OTHER


def from_author(what: str, action: str, *, is_failure: bool = False) -> Requirement:
    return Requirement(what, is_failure, party=Party.AUTHOR, action=action)


@dataclass(frozen=True)
class ChecklistItem:
    title: str
    how: str | None  # None once it is done
    is_authors: bool = True


class LabelIntent(IntEnum):
    """What a rule wants for a label; the highest value wins. The bot removes its labels once none is wanted."""

    UNTRUE = 1  # remove it if this bot added it, or the bot that it replaces may have
    ONCE = 2  # add it once; a person may remove it
    ABSENT = 3  # remove it, whoever added it
    PRESENT = 4

    @classmethod
    def exactly_if(cls, condition: object) -> "LabelIntent":
        return cls.PRESENT if condition else cls.ABSENT


@dataclass(frozen=True)
class Notice:
    """A comment that is edited in place. With `only_if_posted`, it updates an existing one and creates none."""

    body: str
    only_if_posted: bool = False
    leads: bool = False  # posted before the reconcile's other comments
    task: str = ""  # its title in the checklist, which replaces it if the repository has one


@dataclass(frozen=True)
class Check:
    key: str  # unique among the pull request's checks
    name: str
    sha: str
    state: State
    title: str
    summary: str
    url: str | None
    is_advisory: bool = False
    annotations: tuple[Annotation, ...] = ()
    only_annotates: bool = False  # it is not written as a status, which cannot point at lines


@dataclass(frozen=True)
class QueueDecision:
    """The pull request's place in the merge queue."""

    entry: QueueEntry | None = None  # None keeps it out of the queue
    status: str | None = None  # its position in words, shown while it waits for nothing else

    def __or__(self, other: "QueueDecision") -> "QueueDecision":
        return QueueDecision(other.entry or self.entry, other.status or self.status)


@dataclass(frozen=True)
class ChecklistDecision:
    """What the contributor's checklist shows."""

    items: tuple[ChecklistItem, ...] = ()
    awaits_signature: bool = False  # a new CLA signature makes the bot reconcile it again

    def __or__(self, other: "ChecklistDecision") -> "ChecklistDecision":
        return ChecklistDecision(self.items + other.items, self.awaits_signature or other.awaits_signature)


@dataclass(frozen=True)
class LifecycleDecision:
    """Whom the pull request is waiting on, since when and for what, and when they are to be reminded."""

    phase_start: PhaseStart | None = None
    override: WaitingOverride | None = None
    owed: tuple[Requirement, ...] = ()  # what those people should do, whether or not merging requires it
    nudges: Mapping[NudgeKind, Nudge] = field(default_factory=dict)

    def __or__(self, other: "LifecycleDecision") -> "LifecycleDecision":
        return LifecycleDecision(
            phase_start=other.phase_start or self.phase_start,
            override=other.override or self.override,
            owed=self.owed + other.owed,
            nudges={**self.nudges, **other.nudges},
        )


@dataclass(frozen=True)
class Decision:
    """The desired state of a pull request or issue. Each rule returns a part of it, and `|` combines the parts."""

    requirements: tuple[Requirement, ...] = ()
    labels: Mapping[str, LabelIntent] = field(default_factory=dict)
    notices: Mapping[str, Notice | None] = field(default_factory=dict)  # None deletes it
    checks: tuple[Check, ...] = ()
    effects: Mapping[str, Effect] = field(default_factory=dict)  # a write happens once for each key
    queue: QueueDecision = QueueDecision()
    checklist: ChecklistDecision = ChecklistDecision()
    lifecycle: LifecycleDecision = field(default_factory=LifecycleDecision)

    def __or__(self, other: "Decision") -> "Decision":
        return Decision(
            requirements=self.requirements + other.requirements,
            labels={
                **self.labels,
                **{name: max(intent, self.labels.get(name, intent)) for name, intent in other.labels.items()},
            },
            notices={**self.notices, **other.notices},
            checks=self.checks + other.checks,
            effects={**self.effects, **other.effects},
            queue=self.queue | other.queue,
            checklist=self.checklist | other.checklist,
            lifecycle=self.lifecycle | other.lifecycle,
        )
