"""The help page, which the bot's comments link to: the review process and the command reference."""

from pacegate_bot.dispatch.registry import COMMANDS
from pacegate_bot.messages import help as texts
from pacegate_bot.messages.markdown import paragraphs
from pacegate_bot.settings.config import Config
from pacegate_bot.web.pages.site import Data, Site


def add_to(site: Site) -> None:
    @site.page("/help", "help.html")
    def reference() -> Data:
        return {
            "process": paragraphs(texts.process(Config()), texts.BUILDS, texts.DEFAULTS),
            "syntax": texts.SYNTAX,
            "commands": [{"usage": each.usage, "does": each.does, "who": each.who} for each in COMMANDS],
        }
