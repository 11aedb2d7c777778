"""Works out whom a pull request is waiting on, and shows it with one label.

The phase follows from the other rules' requirements: work in progress, waiting for the author's response, testing,
review or merge. `/turn`, or adding a phase's label, overrides it until the requirements change or there is a push, a
review or a reply from the author. The start of the phase is stored, and reminders and stale warnings count from it.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.labels.permissions import restriction
from pacegate_bot.features.lifecycle import text as say
from pacegate_bot.features.review.changes_requested import awaiting_an_answer
from pacegate_bot.features.review.work_in_progress import is_marked
from pacegate_bot.model.decision import Decision, LabelIntent, LifecycleDecision, Party, Requirement, RequirementKind
from pacegate_bot.model.effects import Relabel
from pacegate_bot.model.facts import EventKind
from pacegate_bot.model.waiting_on import Phase, PhaseStart, WaitingOverride
from pacegate_bot.rules.activity import NEVER, is_a_maintainer, is_a_person, last_comment_at, last_reply
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

TURN = Command(
    id="turn",
    usage="/turn " + "|".join(Phase),
    does="Sets whom the pull request is waiting on, until its state changes. Adding the label does the same.",
    who="The author, collaborators and members",
    forms=(f"/turn (?P<argument>{'|'.join(Phase)})",),
)


def set_phase(context: RuleContext, invocation: Invocation) -> Outcome:
    if (labels := context.config.turn_labels) is None:
        return refuse(say.NO_LABELS)
    name = labels.names[Phase(invocation.argument.lower())]
    reason = restriction(context, invocation.person, name)
    return refuse(reason) if reason else Outcome(effects=(Relabel(add=(name,)),))


def _failing_since(context: RuleContext, requirements: Sequence[Requirement]) -> datetime | None:
    if not any(each.can_be_disputed for each in requirements):
        return None
    before, now = context.ledger.watch and context.ledger.watch.failing_since, context.snapshot.taken_at
    return before if before and before >= context.ledger.head.first_seen else now


def _after_dispute(
    context: RuleContext, requirements: Sequence[Requirement], failing_since: datetime | None
) -> list[Requirement]:
    """Hand a failure to the maintainers once the author has commented on it, until one of them replies."""
    answered_at = last_comment_at(context, lambda login: is_a_maintainer(context, login))
    if failing_since is None or last_reply(context) <= max(failing_since, answered_at):
        return list(requirements)
    return [
        Requirement(each.what, action=say.answer_about(each.what)) if each.can_be_disputed else each
        for each in requirements
    ]


def _due_now(requirements: Sequence[Requirement]) -> list[Requirement]:
    """Leave out "up to date with the base" during review, because the base will have moved again by its end."""
    is_in_review = any(each.party is Party.MAINTAINERS for each in requirements)
    return [each for each in requirements if not (is_in_review and each.kind is RequirementKind.UP_TO_DATE)]


def _derived_phase(context: RuleContext, decision: Decision, requirements: Sequence[Requirement]) -> Phase:
    parties = {each.party for each in requirements}
    if context.pull.is_draft or is_marked(context.snapshot.title):
        return Phase.WORK_IN_PROGRESS
    if decision.queue.status or context.pull.is_queued or not requirements:
        return Phase.MERGE
    if Party.AUTHOR in parties:
        return Phase.RESPONSE
    may_test = all(each.kind is not RequirementKind.OK_TO_TEST for each in requirements)
    return Phase.TESTING if Party.MACHINES in parties and may_test else Phase.REVIEW


def _newest_override(context: RuleContext) -> WaitingOverride | None:
    """Return the latest override: a /turn from the ledger, or a label that was added by hand and is still there."""
    labels, start, override = context.config.turn_labels, context.ledger.watch, context.ledger.pin
    if labels is None:
        return None
    known_until = max(start.since, start.last_pin_at or NEVER) if start else context.snapshot.description.at
    for event in () if context.is_adopting else context.snapshot.events:
        is_still_on = event.kind is EventKind.LABELED and context.has_label(event.subject)
        phase = labels.phase_of(event.subject) if is_still_on else None
        if (
            phase
            and is_a_person(context, event.actor)
            and event.at > max(known_until, override.at if override else NEVER)
        ):
            override = WaitingOverride(phase, event.at)
    return override


def _if_still_valid(
    context: RuleContext, override: WaitingOverride, derived: Phase, requirements: Sequence[Requirement]
) -> WaitingOverride | None:
    """Return the override, with a digest of the state that it was set in, or None once that state has changed."""
    # The digest is stored, so rewording a requirement ends the overrides that were set under the old wording.
    human_requirements = sorted(each.what for each in requirements if each.party in (Party.AUTHOR, Party.MAINTAINERS))
    facts = hashlib.sha256(repr((derived.value, human_requirements)).encode()).hexdigest()[:16]
    reviews = (each.at for each in context.snapshot.comments if each.review_state and is_a_person(context, each.author))
    pushes = (each.first_seen for each in context.ledger.heads[1:])
    has_activity = max([last_reply(context), *reviews, *pushes]) > override.at
    return None if has_activity or override.facts not in (None, facts) else replace(override, facts=facts)


def rule(context: RuleContext, decision: Decision) -> Decision:
    if context.snapshot.pull is None:
        return Decision()
    before, failing_since = context.ledger.watch, _failing_since(context, decision.requirements)
    requirements = _due_now(
        [*_after_dispute(context, decision.requirements, failing_since), *awaiting_an_answer(context)]
    )
    derived, newest = _derived_phase(context, decision, requirements), _newest_override(context)
    override = newest and _if_still_valid(context, newest, derived, requirements)
    phase = override.phase if override else derived
    since = before.since if before and before.phase is phase else context.snapshot.taken_at
    start = PhaseStart(phase, since, failing_since, newest.at if newest else before.last_pin_at if before else None)
    parties = (Party.AUTHOR,) if phase.is_authors else (Party.MAINTAINERS, Party.MACHINES)
    names = context.config.turn_labels.names if context.config.turn_labels else {}
    labels = {name: LabelIntent.exactly_if(name == names[phase]) for name in names.values()}
    owed = tuple(each for each in requirements if each.party in parties)
    return Decision(labels=labels, lifecycle=LifecycleDecision(phase_start=start, override=override, owed=owed))


FEATURE = Feature(commands={TURN: set_phase}, last_rule=rule)
