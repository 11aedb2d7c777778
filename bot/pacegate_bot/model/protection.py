"""What GitHub itself asks of a pull request before it may be merged into one branch."""

from dataclasses import dataclass
from typing import get_args

from pacegate_bot.model.merge_queue import Method

ANY_METHOD: frozenset[Method] = frozenset(get_args(Method))
SIGNED = "required_signatures"


@dataclass(frozen=True)
class RequiredCheck:
    name: str
    app_id: int | None = None  # the only App whose word counts


@dataclass(frozen=True)
class Rules:
    """A branch's classic protection, or one ruleset. GitHub applies all that a branch has."""

    can_bypass: bool = True  # False only if GitHub is known to hold the bot to them
    checks: tuple[RequiredCheck, ...] = ()
    is_strict: bool = False  # the head must contain the base's tip
    approvals: int | None = None  # None where reviews have no say
    special_reviews: tuple[str, ...] = ()  # by the names of their settings; only GitHub's review decision tells of them
    needs_resolved_threads: bool = False
    methods: frozenset[Method] = ANY_METHOD
    is_locked: bool = False
    requires_queue: bool = False
    unjudged: tuple[str, ...] = ()  # the types of the rules that the bot's facts cannot answer


@dataclass(frozen=True)
class Protection:
    rules: tuple[Rules, ...] = ()
    methods: frozenset[Method] = ANY_METHOD  # that the repository's settings allow
    withheld: str | None = None  # a permission for want of which some rules are unknown

    @property
    def may_not_enforce_signatures(self) -> bool:
        """It asks for signed commits, and GitHub might let the bot merge others."""
        return any(each.can_bypass and SIGNED in each.unjudged for each in self.rules)

    @property
    def requires_queue(self) -> bool:
        """GitHub's own."""
        return any(each.requires_queue for each in self.rules)
