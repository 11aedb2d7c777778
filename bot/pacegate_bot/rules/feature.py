"""What a feature module declares: its commands with their handlers, and its rule."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pacegate_bot.commands.declaration import Command
from pacegate_bot.commands.parser import Call
from pacegate_bot.model.effects import Effect
from pacegate_bot.model.facts import Lookup, Person, Remark, ReviewState
from pacegate_bot.model.verdicts import Verdict
from pacegate_bot.rules.context import Situation


@dataclass(frozen=True)
class Order:
    """One command, as given by one person."""

    call: Call
    argument: str
    person: Person
    remark: Remark
    saw_head: bool  # given strictly after the current head was first seen
    by_button: bool = False
    is_history: bool = False


@dataclass(frozen=True)
class Outcome:
    """An accepted command enters the ledger. Either way, `answer` is said to whoever gave it."""

    accepted: bool = True
    answer: str | None = None
    effects: tuple[Effect, ...] = ()
    job_ids: tuple[int, ...] = ()  # the results that the command is about, for its entry


def refuse(answer: str) -> Outcome:
    return Outcome(accepted=False, answer=answer)


Handler = Callable[[Situation, Order], Outcome]
LastRule = Callable[[Situation, Verdict], Verdict]


@dataclass(frozen=True)
class Feature:
    commands: Mapping[Command, Handler] = field(default_factory=dict)
    rule: Callable[[Situation], Verdict] | None = None  # runs on open pull requests
    rule_runs_when_closed: bool = False
    last_rule: LastRule | None = None  # also on open issues, given the verdict of all rules and of earlier last rules
    closed_issue_rule: Callable[[Situation], Verdict] | None = None
    looks_up: Callable[[Situation], Lookup | None] | None = None  # for its rule
    review_buttons: Mapping[ReviewState, Call] = field(default_factory=dict)  # GitHub's buttons that act as commands
