"""What a feature module declares: its commands with their handlers, and its rules."""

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
    comment: UserComment
    saw_head: bool  # given strictly after the current head was first seen
    by_button: bool = False
    is_history: bool = False


@dataclass(frozen=True)
class Outcome:
    """A handler's result. An accepted command enters the ledger. Either way, `answer` is posted as a reply."""

    accepted: bool = True
    answer: str | None = None
    effects: tuple[Effect, ...] = ()
    job_ids: tuple[int, ...] = ()  # the jobs that the command is about, stored in its ledger entry
    accepted_part: str = ""  # stored in place of the argument, if the rest of that was refused


def refuse(answer: str) -> Outcome:
    return Outcome(accepted=False, answer=answer)


Handler = Callable[[RuleContext, Invocation], Outcome]
LastRule = Callable[[RuleContext, Decision], Decision]


@dataclass(frozen=True)
class Feature:
    commands: Mapping[Command, Handler] = field(default_factory=dict)
    rule: Callable[[RuleContext], Decision] | None = None  # runs on open pull requests
    rule_runs_when_closed: bool = False
    last_rule: LastRule | None = None  # runs after all rules, given the decision so far; also on open issues
    closed_issue_rule: Callable[[RuleContext], Decision] | None = None
    looks_up: Callable[[RuleContext], Lookup | None] | None = None  # an extra GitHub lookup that its rule needs
    review_buttons: Mapping[ReviewState, ParsedCommand] = field(default_factory=dict)  # reviews that act as commands
