"""`@pacegate help`: replies with this repository's review process and commands."""

from collections.abc import Callable

from pacegate_bot.commands.declaration import Command
from pacegate_bot.commands.parser import HELP as PHRASE
from pacegate_bot.messages import help as say
from pacegate_bot.model.effects import Comment
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome
from pacegate_bot.settings.config import Config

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
    """Build the feature. The registry passes in `commands_in`, since importing the registry here would be a cycle."""

    def explain(context: RuleContext, invocation: Invocation) -> Outcome:
        text = say.answer(invocation.person.login, context.config, commands_in(context.config))
        return Outcome(effects=() if invocation.person.is_bot else (Comment(text),))

    return Feature(commands={HELP: explain})
