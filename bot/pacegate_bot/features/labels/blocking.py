"""Labels that gate: any `do-not-merge…` blocks, and one changed by hand against the facts is put back with a word."""

from pacegate_bot.features.labels import text as say
from pacegate_bot.features.labels.plan import plan_labels
from pacegate_bot.model.effects import Comment, Effect
from pacegate_bot.model.facts import EventKind, Person
from pacegate_bot.model.labels import APPROVED, HOLD, LGTM, OK_TO_TEST, blocks_merging, folded
from pacegate_bot.model.verdicts import Decision, LabelIntent, Requirement
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_EXPLAINED = {EventKind.LABELED: (LGTM, APPROVED, OK_TO_TEST), EventKind.UNLABELED: (HOLD,)}


def rule(situation: RuleContext, verdict: Decision) -> Decision:
    if situation.snapshot.pull is None:
        return Decision()
    plan = plan_labels(situation, verdict)
    # A rule that wants such a label also says what is needed.
    explained = {folded(name) for name, wish in verdict.labels.items() if wish is LabelIntent.PRESENT}
    blockers = sorted(name for name in plan.result if blocks_merging(name) and folded(name) not in explained)
    undone = {EventKind.LABELED: set(map(folded, plan.remove)), EventKind.UNLABELED: set(map(folded, plan.add))}
    latest = {folded(event.subject): event for event in situation.snapshot.events if event.kind in _EXPLAINED}
    words: dict[str, Effect] = {
        f"by-hand-{event.at.timestamp():.0f}-{name.replace('/', '-')}": Comment(say.put_back(event.actor, name))
        for name, event in latest.items()
        if name in _EXPLAINED[event.kind]
        and name in undone[event.kind]
        and _is_a_persons_doing(situation, name, event.actor)
    }
    return Decision(needs=tuple(Requirement(f"{name} lifted") for name in blockers), effects=words)


def _is_a_persons_doing(situation: RuleContext, name: str, actor: str) -> bool:
    if Person(actor).is_bot or actor == situation.bot_login or situation.is_adopting:
        return False
    # A grant's label that was true for a while has merely lapsed, and a hold that is new was never taken off.
    return (name in situation.ledger.label_marks) == (name == HOLD)


FEATURE = Feature(last_rule=rule)
