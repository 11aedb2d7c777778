"""Who may change which label by a command."""

import re
from collections.abc import Iterable

from pacegate_bot.features.labels import text as say
from pacegate_bot.model.facts import Person
from pacegate_bot.model.labels import blocks_merging, is_grant, normalized
from pacegate_bot.rules.context import RuleContext

_FOR_INSIDERS = "triage/accepted"


def gates(name: str) -> bool:
    return is_grant(name) or blocks_merging(name)


def restriction(context: RuleContext, person: Person, name: str) -> str | None:
    """Why this person may not change a label that others may."""
    merging = context.config.merge
    if merging and _is_among(name, *merging.require_labels, *merging.block_labels):
        return say.decides_merging(name)
    if (names := _restricted_to(context, name)) is not None:
        return None if context.roster.is_among(person.login, names) else say.restricted(name, names)
    turn_labels = context.config.turn_labels
    if turn_labels and turn_labels.phase_of(name) and not context.is_involved(person):
        return say.FOR_THOSE_INVOLVED  # it decides whether the pull request can go stale
    for_insiders = _FOR_INSIDERS, *((merging.blocker_label, *merging.priority_labels) if merging else ())
    return say.for_insiders(name) if _is_among(name, *for_insiders) and not context.is_trusted(person) else None


def _is_among(name: str, *names: str) -> bool:
    return normalized(name) in map(normalized, names)


def obstacle(context: RuleContext, person: Person, name: str) -> str | None:
    """Why the general label commands will not change it for this person."""
    if gates(name):
        return say.gating(name)
    allowed = context.config.labels.allowed
    if allowed is not None and not _fits(name, allowed) and _restricted_to(context, name) is None:
        return say.not_allowed(name, allowed)
    return restriction(context, person, name)


def _restricted_to(context: RuleContext, name: str) -> list[str] | None:
    found = [names for pattern, names in context.config.labels.restricted.items() if _fits(name, [pattern])]
    return sorted({each for names in found for each in names}) if found else None


def _fits(name: str, patterns: Iterable[str]) -> bool:
    """Only `*` is special, since labels have brackets and question marks of their own."""
    return any(
        re.fullmatch(".*".join(map(re.escape, normalized(each).split("*"))), normalized(name)) for each in patterns
    )
