"""Blocks merging on any `do-not-merge…` label, and explains when the bot reverts a label that was changed by hand."""

from pacegate_bot.features.labels import text as say
from pacegate_bot.features.labels.plan import plan_labels
from pacegate_bot.model.decision import Decision, LabelIntent, Requirement
from pacegate_bot.model.effects import Comment, Effect
from pacegate_bot.model.facts import EventKind, Person
from pacegate_bot.model.labels import APPROVED, HOLD, LGTM, OK_TO_TEST, blocks_merging, normalized
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_EXPLAINED = {EventKind.LABELED: (LGTM, APPROVED, OK_TO_TEST), EventKind.UNLABELED: (HOLD,)}


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None:
        return Decision()
    plan = plan_labels(context, decision)
    # A rule that adds a blocking label reports its own requirement.
    explained = {normalized(name) for name, intent in decision.labels.items() if intent is LabelIntent.PRESENT}
    blockers = sorted(name for name in plan.result if blocks_merging(name) and normalized(name) not in explained)
    undone = {EventKind.LABELED: set(map(normalized, plan.remove)), EventKind.UNLABELED: set(map(normalized, plan.add))}
    latest = {normalized(event.subject): event for event in context.snapshot.events if event.kind in _EXPLAINED}
    comments: dict[str, Effect] = {
        f"by-hand-{event.at.timestamp():.0f}-{name.replace('/', '-')}": Comment(say.put_back(event.actor, name))
        for name, event in latest.items()
        if name in _EXPLAINED[event.kind]
        and name in undone[event.kind]
        and _was_changed_by_hand(context, name, event.actor)
    }
    return Decision(requirements=tuple(Requirement(f"{name} removed") for name in blockers), effects=comments)


def _was_changed_by_hand(context: RuleContext, name: str, actor: str) -> bool:
    if Person(actor).is_bot or actor == context.bot_login or context.is_adopting:
        return False
    # Two changes are not reverts: removing a grant's label that the bot had set (the grant just ended), and adding a
    # hold label that it had not set (the hold is new).
    return (name in context.ledger.label_marks) == (name == HOLD)


FEATURE = Feature(last_rule=rule)
