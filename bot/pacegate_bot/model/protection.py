"""A branch's protection rules and rulesets: what GitHub itself requires of a pull request before it merges."""

from dataclasses import dataclass
from typing import get_args

from pacegate_bot.model.merge_queue import Method

ANY_METHOD: frozenset[Method] = frozenset(get_args(Method))
SIGNED = "required_signatures"


@dataclass(frozen=True)
class RequiredCheck:
    name: str
    app_id: int | None = None  # if set, only this App's check counts


@dataclass(frozen=True)
class Rules:
    """A branch's classic protection, or one ruleset. GitHub applies all that a branch has."""

    can_bypass: bool = True  # False only if GitHub is known to enforce them on the bot
    checks: tuple[RequiredCheck, ...] = ()
    is_strict: bool = False  # the head must contain the base's tip
    approvals: int | None = None  # None if reviews are not required
    special_reviews: tuple[str, ...] = ()  # setting names; only GitHub's review decision shows if they are met
    needs_resolved_threads: bool = False
    methods: frozenset[Method] = ANY_METHOD
    is_locked: bool = False
    requires_queue: bool = False  # GitHub's own merge queue
    unevaluated: tuple[str, ...] = ()  # the rule types that the bot cannot evaluate


@dataclass(frozen=True)
class Protection:
    rules: tuple[Rules, ...] = ()
    methods: frozenset[Method] = ANY_METHOD  # those that the repository's settings allow
    withheld: str | None = None  # a missing permission, without which some rules cannot be read

    @property
    def may_not_enforce_signatures(self) -> bool:
        """Whether a rule requires signed commits, but GitHub might let the bot bypass it."""
        return any(each.can_bypass and SIGNED in each.unevaluated for each in self.rules)

    @property
    def requires_queue(self) -> bool:
        return any(each.requires_queue for each in self.rules)
