"""/assign: the way to ask the approvers whom the approval notice suggests."""

import re

from bot.commands.declaration import Command
from bot.messages import assign as say
from bot.model.effects import Reassign
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.situation import Situation
from bot.settings.values import login

ASSIGN = Command(
    id="assign",
    usage="/assign [@LOGIN…]",
    does="Assigns these people, or you. `/unassign` undoes it.",
    who="Anyone",
    forms=("/(un)?assign( (?P<argument>.*))?",),
    on_issues=True,
    reads_access=False,
)


def assign(_: Situation, order: Order) -> Outcome:
    logins = tuple(map(login, order.argument.replace(",", " ").split())) or (order.person.login,)
    if strange := [word for word in logins if not re.fullmatch(r"[\w-]{1,39}", word, re.ASCII)]:
        return refuse(say.not_logins(strange))
    return Outcome(effects=(Reassign(add=logins) if order.call.name == "/assign" else Reassign(remove=logins),))


FEATURE = Feature(commands={ASSIGN: assign})
