"""What a feature module declares: its commands with their handlers, and its rule."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pacegate_bot.commands.declaration import Command
from pacegate_bot.commands.parser import ParsedCommand
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import Effect
from pacegate_bot.model.facts import Lookup, Person, ReviewState, UserComment
from pacegate_bot.rules.context import RuleContext


@dataclass(frozen=True)
class Invocation:
    """One command, as given by one person."""

    call: ParsedCommand
    argument: str
    person: Person
    remark: UserComment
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


Handler = Callable[[RuleContext, Invocation], Outcome]
LastRule = Callable[[RuleContext, Decision], Decision]


@dataclass(frozen=True)
class Feature:
    commands: Mapping[Command, Handler] = field(default_factory=dict)
    rule: Callable[[RuleContext], Decision] | None = None  # runs on open pull requests
    rule_runs_when_closed: bool = False
    last_rule: LastRule | None = None  # also on open issues, given the verdict of all rules and of earlier last rules
    closed_issue_rule: Callable[[RuleContext], Decision] | None = None
    looks_up: Callable[[RuleContext], Lookup | None] | None = None  # for its rule
    review_buttons: Mapping[ReviewState, ParsedCommand] = field(
        default_factory=dict
    )  # GitHub's buttons that act as commands
