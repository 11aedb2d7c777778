"""Adds labels for the changed files, from OWNERS files and from the config's path patterns."""

from pacegate_bot.model.decision import Decision, LabelIntent
from pacegate_bot.model.facts import Lookup
from pacegate_bot.model.labels import is_grant, normalized
from pacegate_bot.owners.files import Role
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_runner.globs import matching


def _from_owners(context: RuleContext) -> set[str]:
    listed = context.coverage.everyone(Role.LABELS) if context.config.labels.from_owners else ()
    return {normalized(name) for name in listed if not is_grant(name)}


def looks_up(context: RuleContext) -> Lookup | None:
    return Lookup.LABELS if _from_owners(context) - set(map(normalized, context.snapshot.labels)) else None


def rule(context: RuleContext) -> Decision:
    # Add only labels that exist: OWNERS may name a deleted one, and GitHub would create it again.
    existing = {normalized(name): name for name in (*context.lookups.labels, *context.snapshot.labels)}
    names = [existing[key] for key in _from_owners(context) & existing.keys()]
    names += [name for name, globs in context.config.labels.paths.items() if matching(globs, context.change.paths)]
    return Decision(labels=dict.fromkeys(names, LabelIntent.ONCE))


FEATURE = Feature(rule=rule, looks_up=looks_up)
