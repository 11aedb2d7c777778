"""/hold: keeps a pull request from merging until its holder, or someone with write access, says otherwise."""

from bot.commands.declaration import Command
from bot.messages import hold as say
from bot.model.effects import Relabel
from bot.model.facts import Access
from bot.model.labels import HOLD
from bot.model.verdicts import Need, Verdict, Wish
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.situation import Situation

PLACE = Command(
    id="hold",
    usage="/hold [REASON]",
    does="Keeps the pull request from merging, across pushes.",
    who="The author and collaborators",
    forms=(r"/hold( (?P<argument>(?!cancel\b).*))?",),
    when_closed=True,
)
LIFT = Command(
    id="hold-cancel",
    usage="/unhold",
    does="Lifts your hold, or with write access every hold. Also `/hold cancel` and `/remove-hold`.",
    who="Its holder, and people with write access",
    forms=(r"/hold cancel\b.*", "/(un|remove-)hold( .*)?"),
    also=("/remove-hold",),
)


def place(situation: Situation, order: Order) -> Outcome:
    if order.person.access is Access.NONE and order.person.login != situation.author.login:
        return refuse(say.MAY_NOT_HOLD)
    # Before the bot's time the label was the whole truth, and anyone could take it off.
    return Outcome(accepted=not order.is_history or situation.has_label(HOLD))


def lift(situation: Situation, order: Order) -> Outcome:
    login, held_by = order.person.login, holders(situation)
    if order.person.access >= Access.WRITE:
        return Outcome(effects=(Relabel(remove=(HOLD,)),))  # which may have been added by hand
    if login in held_by:
        others = [each for each in held_by if each != login]
        return Outcome(answer=say.still_held(others) if others else None)
    # Entered all the same: the hold that it lifts may be on its way in a late webhook.
    return Outcome(answer=say.may_not_lift(held_by) if held_by or situation.has_label(HOLD) else say.NOT_HELD)


def holders(situation: Situation) -> list[str]:
    held_by: set[str] = set()
    for entry in situation.ledger.history(PLACE.id, LIFT.id):
        if entry.command == PLACE.id:
            held_by.add(entry.author)
        else:
            held_by = set() if entry.access >= Access.WRITE else held_by - {entry.author}
    return sorted(held_by)


def rule(situation: Situation) -> Verdict:
    if not (held_by := holders(situation)):
        return Verdict()
    return Verdict(needs=(Need(f"/unhold (held by {' and '.join(held_by)})"),), labels={HOLD: Wish.PRESENT})


FEATURE = Feature(commands={PLACE: place, LIFT: lift}, rule=rule)
