"""Whose turn it is, derived from all that the other rules found, and the one label that says so."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.ci.ok_to_test import OK_TO_TEST_NEED
from pacegate_bot.features.labels.permissions import restriction
from pacegate_bot.features.lifecycle import text as say
from pacegate_bot.features.review.changes_requested import awaiting_an_answer
from pacegate_bot.features.review.work_in_progress import is_marked
from pacegate_bot.model.decision import Decision, LabelIntent, LifecycleDecision, Party, Requirement, RequirementKind
from pacegate_bot.model.effects import Relabel
from pacegate_bot.model.facts import EventKind
from pacegate_bot.model.waiting_on import Phase, PhaseStart, WaitingOverride
from pacegate_bot.rules.activity import NEVER, is_a_maintainer, is_a_person, last_reply, last_words
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

TURN = Command(
    id="turn",
    usage="/turn " + "|".join(Phase),
    does="Sets the label that says whose turn it is, until the facts next change. So does adding that label.",
    who="The author, collaborators and members",
    forms=(f"/turn (?P<argument>{'|'.join(Phase)})",),
)


def set_turn(context: RuleContext, invocation: Invocation) -> Outcome:
    if (labels := context.config.turn_labels) is None:
        return refuse(say.NO_LABELS)
    name = labels.names[Phase(invocation.argument.lower())]
    reason = restriction(context, invocation.person, name)
    return refuse(reason) if reason else Outcome(effects=(Relabel(add=(name,)),))


def _failing_since(context: RuleContext, needs: Sequence[Requirement]) -> datetime | None:
    if not any(each.can_be_disputed for each in needs):
        return None
    before, now = context.ledger.watch and context.ledger.watch.failing_since, context.snapshot.taken_at
    return before if before and before >= context.ledger.head.first_seen else now


def _after_dispute(
    context: RuleContext, needs: Sequence[Requirement], failing_since: datetime | None
) -> list[Requirement]:
    """An author who answers a failure, with a question or a reason, waits for a maintainer's word."""
    answered_at = last_words(context, lambda login: is_a_maintainer(context, login))
    if failing_since is None or last_reply(context) <= max(failing_since, answered_at):
        return list(needs)
    return [
        Requirement(each.what, deed=say.answer_about(each.what)) if each.can_be_disputed else each for each in needs
    ]


def _due_now(needs: Sequence[Requirement]) -> list[Requirement]:
    """Catching up with the base is futile before the review is done, since the base moves on."""
    is_in_review = any(each.party is Party.MAINTAINERS for each in needs)
    return [each for each in needs if not (is_in_review and each.kind is RequirementKind.UP_TO_DATE)]


def _derived(context: RuleContext, decision: Decision, needs: Sequence[Requirement]) -> Phase:
    parties = {each.party for each in needs}
    if context.pull.is_draft or is_marked(context.snapshot.title):
        return Phase.WORK_IN_PROGRESS
    if decision.queue.status or context.pull.is_queued or not needs:
        return Phase.MERGE
    if Party.AUTHOR in parties:
        return Phase.RESPONSE
    may_test = all(each.what != OK_TO_TEST_NEED for each in needs)
    return Phase.TESTING if Party.MACHINES in parties and may_test else Phase.REVIEW


def _newest_pin(context: RuleContext) -> WaitingOverride | None:
    """A command's is in the ledger, and a label added by hand in the timeline. One since taken off says nothing."""
    labels, watch, pin = context.config.turn_labels, context.ledger.watch, context.ledger.pin
    if labels is None:
        return None
    known_until = max(watch.since, watch.last_pin_at or NEVER) if watch else context.snapshot.description.at
    for event in () if context.is_adopting else context.snapshot.events:
        is_still_on = event.kind is EventKind.LABELED and context.has_label(event.subject)
        phase = labels.phase_of(event.subject) if is_still_on else None
        if phase and is_a_person(context, event.actor) and event.at > max(known_until, pin.at if pin else NEVER):
            pin = WaitingOverride(phase, event.at)
    return pin


def _still_standing(
    context: RuleContext, pin: WaitingOverride, derived: Phase, needs: Sequence[Requirement]
) -> WaitingOverride | None:
    of_people = sorted(each.what for each in needs if each.party in (Party.AUTHOR, Party.MAINTAINERS))
    facts = hashlib.sha256(repr((derived.value, of_people)).encode()).hexdigest()[:16]
    reviews = (each.at for each in context.snapshot.comments if each.review_state and is_a_person(context, each.author))
    pushes = (each.first_seen for each in context.ledger.heads[1:])
    has_news = max([last_reply(context), *reviews, *pushes]) > pin.at
    return None if has_news or pin.facts not in (None, facts) else replace(pin, facts=facts)


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None:
        return Decision()
    before, failing_since = context.ledger.watch, _failing_since(context, decision.needs)
    needs = _due_now([*_after_dispute(context, decision.needs, failing_since), *awaiting_an_answer(context)])
    derived, newest = _derived(context, decision, needs), _newest_pin(context)
    pin = newest and _still_standing(context, newest, derived, needs)
    phase = pin.phase if pin else derived
    since = before.since if before and before.phase is phase else context.snapshot.taken_at
    watch = PhaseStart(phase, since, failing_since, newest.at if newest else before.last_pin_at if before else None)
    parties = (Party.AUTHOR,) if phase.is_authors else (Party.MAINTAINERS, Party.MACHINES)
    names = context.config.turn_labels.names if context.config.turn_labels else {}
    labels = {name: LabelIntent.exactly_if(name == names[phase]) for name in names.values()}
    owed = tuple(each for each in needs if each.party in parties)
    return Decision(labels=labels, lifecycle=LifecycleDecision(phase_start=watch, override=pin, owed=owed))


FEATURE = Feature(commands={TURN: set_turn}, last_rule=rule)
