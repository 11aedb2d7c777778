"""Turns the rules' label intents into labels to add and remove.

The ledger marks each label as the bot's or a person's. When no rule wants a label any more, it is removed only if it is
the bot's, unless a rule forbids it. A label with the intent ONCE is not added again after a person removes it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from pacegate_bot.model.decision import Decision, LabelIntent
from pacegate_bot.model.facts import EventKind
from pacegate_bot.model.labels import normalized
from pacegate_bot.model.ledger import LabelOwner
from pacegate_bot.rules.context import RuleContext


@dataclass(frozen=True)
class LabelPlan:
    add: tuple[str, ...]
    remove: tuple[str, ...]
    result: frozenset[str]
    marks: Mapping[str, LabelOwner]  # after the plan has been applied


def plan_labels(context: RuleContext, decision: Decision) -> LabelPlan:
    labels, old_marks = context.snapshot.labels, context.ledger.label_marks
    if not context.snapshot.is_open:
        return LabelPlan((), (), labels, old_marks)
    present = {normalized(name): name for name in labels}
    weakest_first = sorted(decision.labels.items(), key=lambda each: each[1])
    intents = {normalized(name): (name, intent) for name, intent in weakest_first}
    ours = {key for key, mark in old_marks.items() if mark is not LabelOwner.THEIRS}
    if context.is_adopting:
        ours |= intents.keys() - old_marks.keys()  # take over the previous bot's labels
    by_others = (each for each in context.snapshot.events if each.actor != context.bot_login)
    removed_by_others = {normalized(each.subject) for each in by_others if each.kind is EventKind.UNLABELED}
    add, marks = [], {}
    for key, (name, intent) in intents.items():
        if intent in (LabelIntent.ABSENT, LabelIntent.UNTRUE):
            continue
        if key in present:
            marks[key] = LabelOwner.OURS if key in ours else LabelOwner.THEIRS
        elif intent is LabelIntent.PRESENT or old_marks.get(key, LabelOwner.ADDING) is LabelOwner.ADDING:
            add.append(name)
            marks[key] = LabelOwner.OURS
        else:  # if nobody removed it, it may just be too new for the snapshot
            marks[key] = LabelOwner.THEIRS if key in removed_by_others else old_marks[key]
    forbidden = {key for key, (_, intent) in intents.items() if intent is LabelIntent.ABSENT}
    not_yet_visible = (ours & old_marks.keys()) - removed_by_others
    unwanted = ((present.keys() & (ours | forbidden)) | not_yet_visible) - marks.keys()
    remove = sorted(present.get(key, key) for key in unwanted)
    return LabelPlan(tuple(sorted(add)), tuple(remove), labels.difference(remove).union(add), marks)
