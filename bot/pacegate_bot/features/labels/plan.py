"""Turns the rules' wishes for labels into changes. Unless a rule forbids a label, the bot removes only its own."""

from collections.abc import Mapping
from dataclasses import dataclass

from pacegate_bot.model.decision import Decision, LabelIntent
from pacegate_bot.model.facts import EventKind
from pacegate_bot.model.labels import normalized
from pacegate_bot.model.ledger import Mark
from pacegate_bot.rules.context import RuleContext


@dataclass(frozen=True)
class LabelPlan:
    add: tuple[str, ...]
    remove: tuple[str, ...]
    result: frozenset[str]
    marks: Mapping[str, Mark]  # once it is carried out


def plan_labels(context: RuleContext, decision: Decision) -> LabelPlan:
    labels, old_marks = context.snapshot.labels, context.ledger.label_marks
    if not context.snapshot.is_open:
        return LabelPlan((), (), labels, old_marks)
    present = {normalized(name): name for name in labels}
    weakest_first = sorted(decision.labels.items(), key=lambda each: each[1])
    wishes = {normalized(name): (name, intent) for name, intent in weakest_first}
    ours = {key for key, mark in old_marks.items() if mark is not Mark.THEIRS}
    if context.is_adopting:
        ours |= wishes.keys() - old_marks.keys()  # from the bot that this one replaces
    by_others = (each for each in context.snapshot.events if each.actor != context.bot_login)
    taken_off = {normalized(each.subject) for each in by_others if each.kind is EventKind.UNLABELED}
    add, marks = [], {}
    for key, (name, intent) in wishes.items():
        if intent in (LabelIntent.ABSENT, LabelIntent.UNTRUE):
            continue
        if key in present:
            marks[key] = Mark.OURS if key in ours else Mark.THEIRS
        elif intent is LabelIntent.PRESENT or old_marks.get(key, Mark.ADDING) is Mark.ADDING:
            add.append(name)
            marks[key] = Mark.OURS
        else:  # without a trace of its removal, it may only be too new for the snapshot
            marks[key] = Mark.THEIRS if key in taken_off else old_marks[key]
    forbidden = {key for key, (_, intent) in wishes.items() if intent is LabelIntent.ABSENT}
    unshown = (ours & old_marks.keys()) - taken_off
    unwanted = ((present.keys() & (ours | forbidden)) | unshown) - marks.keys()
    remove = sorted(present.get(key, key) for key in unwanted)
    return LabelPlan(tuple(sorted(add)), tuple(remove), labels.difference(remove).union(add), marks)
