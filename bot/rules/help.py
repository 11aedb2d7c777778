"""@pacegate help: this repository's review process and commands."""

from collections.abc import Callable

from bot.commands.declaration import Command
from bot.commands.parser import HELP as PHRASE
from bot.messages import help as say
from bot.model.effects import Comment
from bot.rules.feature import Feature, Order, Outcome
from bot.rules.situation import Situation
from bot.settings.config import Config

HELP = Command(
    id="help",
    usage=PHRASE,
    does="Explains review in this repository, and lists the commands.",
    who="Anyone",
    forms=(PHRASE,),
    on_issues=True,
    when_closed=True,
    reads_access=False,
)


def describing(commands_in: Callable[[Config], list[Command]]) -> Feature:
    def explain(situation: Situation, order: Order) -> Outcome:
        text = say.answer(order.person.login, situation.config, commands_in(situation.config))
        return Outcome(effects=() if order.person.is_bot else (Comment(text),))

    return Feature(commands={HELP: explain})
