"""/hold and /unhold: block a merge until the holder, or someone with write access, lifts the hold.

Holds are replayed from the ledger, one for each person. The label only shows them: removing it lifts no hold.
"""

import re
from collections.abc import Iterator, Sequence

from pacegate_bot.commands.declaration import CANCEL_WORD, Command
from pacegate_bot.commands.near_misses import is_nearly_cancel
from pacegate_bot.messages import actions
from pacegate_bot.messages.markdown import code, series
from pacegate_bot.messages.replies import no_conditions
from pacegate_bot.model.decision import Decision, LabelIntent, Party, Requirement
from pacegate_bot.model.effects import Relabel
from pacegate_bot.model.facts import Access, EventKind
from pacegate_bot.model.labels import HOLD, normalized
from pacegate_bot.model.ledger import CommandRecord, Ledger
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

_MAY_NOT_HOLD = "only the pull request's author or a collaborator can place a hold."
_MEANT_TO_CANCEL = "this placed a hold. If you meant to lift one, comment `/unhold`."
_NOT_HELD = "there is no hold to lift."

BY_LABEL = "label"

PLACE = Command(
    id="hold",
    usage="/hold [REASON]",
    does="Blocks merging until `/unhold`. A push does not lift the hold.",
    who="The author and collaborators",
    forms=(rf"/hold( (?P<argument>(?!{CANCEL_WORD}).*))?",),
    when_closed=True,
    only_blocks=True,
)
LIFT = Command(
    id="hold-cancel",
    usage="/unhold",
    does="Lifts your hold, or every hold if you have write access. Also `/hold cancel` and `/remove-hold`.",
    who="The person who placed it, and people with write access",
    forms=(rf"/hold {CANCEL_WORD}(?P<argument>.*)", "/(un|remove-)hold( (?P<argument>.*))?"),
    also=("/remove-hold",),
)


def place(context: RuleContext, invocation: Invocation) -> Outcome:
    if invocation.person.access is Access.NONE and invocation.person.login != context.author.login:
        return refuse(_MAY_NOT_HOLD)
    if invocation.is_history:  # under the previous bot only the label counted, and anyone could remove it
        return Outcome(accepted=context.has_label(HOLD))
    return Outcome(answer=_MEANT_TO_CANCEL if is_nearly_cancel(invocation.argument) else None)


def lift(context: RuleContext, invocation: Invocation) -> Outcome:
    if re.search(r"\w", invocation.argument):
        return refuse(no_conditions("/unhold"))
    login, held_by = invocation.person.login, holders(context)
    if invocation.person.access >= Access.WRITE:
        return Outcome(effects=(Relabel(remove=(HOLD,)),))  # the label may have been added by hand
    if login in held_by:
        others = series(code(each) for each in held_by if each != login)
        return Outcome(answer=f"your hold is lifted, but it is still held by {others}." if others else None)
    # Recorded anyway, because the hold that it lifts may still arrive in a late webhook.
    return Outcome(answer=_may_not_lift(held_by) if held_by or context.has_label(HOLD) else _NOT_HELD)


def lifted_under_another_bot(context: RuleContext) -> list[CommandRecord]:
    """Return an /unhold record for each removal of the label under the previous bot, where that lifted every hold."""
    if context.snapshot.pull is None or HOLD in context.ledger.label_marks:
        return []
    recorded = {entry.at for entry in context.ledger.history(LIFT.id) if entry.remark_key == BY_LABEL}
    return [
        CommandRecord(BY_LABEL, 0, 0, LIFT.id, "", event.actor, Access.WRITE, event.at, context.snapshot.url, None)
        for event in context.snapshot.events
        if (event.kind, normalized(event.subject)) == (EventKind.UNLABELED, HOLD) and event.at not in recorded
    ]


def holders(context: RuleContext) -> list[str]:
    held_by: set[str] = set()
    for entry in context.ledger.history(PLACE.id, LIFT.id):
        held_by = _after(entry, held_by)
    return sorted(held_by)


def ineffective_lifts(ledger: Ledger) -> Iterator[CommandRecord]:
    """Yield each /unhold that was refused. A writer's never is: it also removes a label that was added by hand."""
    held_by: set[str] = set()
    for entry in ledger.history(PLACE.id, LIFT.id):
        if entry.command == LIFT.id and entry.access < Access.WRITE and entry.author not in held_by:
            yield entry
        held_by = _after(entry, held_by)


def _after(entry: CommandRecord, held_by: set[str]) -> set[str]:
    if entry.command == PLACE.id:
        return held_by | {entry.author}
    return set() if entry.access >= Access.WRITE else held_by - {entry.author}


def rule(context: RuleContext) -> Decision:
    if not (held_by := holders(context)):
        return Decision()
    party = Party.AUTHOR if held_by == [context.author.login] else Party.MAINTAINERS
    what = f"/unhold (held by {' and '.join(held_by)})"
    requirement = Requirement(what, party=party, action=actions.LIFT, people=tuple(held_by))
    return Decision(requirements=(requirement,), labels={HOLD: LabelIntent.PRESENT})


def _may_not_lift(holders: Sequence[str]) -> str:
    own = f"{series(map(code, holders))}, who placed this hold, or " if holders else ""
    return f"only {own}someone with write access can lift {'it' if holders else 'this hold'}."


FEATURE = Feature(commands={PLACE: place, LIFT: lift}, rule=rule)
