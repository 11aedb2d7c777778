"""Labels that follow from the changed files, by OWNERS and by the config's path patterns."""

from pacegate_bot.model.facts import Lookup
from pacegate_bot.model.labels import folded, is_grant
from pacegate_bot.model.verdicts import Decision, LabelIntent
from pacegate_bot.owners.files import Role
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_runner.globs import matching


def _from_owners(situation: RuleContext) -> set[str]:
    listed = situation.coverage.everyone(Role.LABELS) if situation.config.labels.from_owners else ()
    return {folded(name) for name in listed if not is_grant(name)}


def looks_up(situation: RuleContext) -> Lookup | None:
    return Lookup.LABELS if _from_owners(situation) - set(map(folded, situation.snapshot.labels)) else None


def rule(situation: RuleContext) -> Decision:
    # OWNERS files outlive the labels that they name, and adding such a label would bring it back.
    existing = {folded(name): name for name in (*situation.lookups.labels, *situation.snapshot.labels)}
    names = [existing[key] for key in _from_owners(situation) & existing.keys()]
    names += [name for name, globs in situation.config.labels.paths.items() if matching(globs, situation.change.paths)]
    return Decision(labels=dict.fromkeys(names, LabelIntent.ONCE))


FEATURE = Feature(rule=rule, looks_up=looks_up)
