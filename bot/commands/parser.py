"""The one parser: finds `/name argument` lines and `@pacegate verb [a, b]` phrases."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bot.commands.visible import HIDDEN, visible_lines

COMMAND_LIMIT = 50
MENTION = "@pacegate"

_SLASH = re.compile(r"(/[a-z][a-z-]*)(?:\s.*)?", re.IGNORECASE | re.ASCII)
_PHRASE = re.compile(r"(?<![\w@/\\-])@([\w-]+)(?:\[bot\])?[:,]?\s+([a-z]+)\s*\[([^\[\]]*)\]", re.IGNORECASE)


@dataclass(frozen=True)
class Call:
    """`name` is `/lgtm` or `@pacegate add`, whichever letter case or name for the bot was used."""

    name: str
    argument: str = ""

    def __str__(self) -> str:
        if self.name.startswith(MENTION):
            return f"{self.name} [{self.argument}]"
        return f"{self.name} {self.argument}".strip()


def find_calls(markdown: str, bot_names: Collection[str]) -> Iterator[Call]:
    if "/" not in markdown and "@" not in markdown:
        return
    for line in visible_lines(markdown):
        if line.at_margin and (slash := _SLASH.fullmatch(line.text)):
            yield Call(slash[1].lower(), _tidy(line.with_code.removeprefix(slash[1])))
        for phrase in _PHRASE.finditer(line.text):
            if phrase[1].lower() in bot_names:
                yield Call(f"{MENTION} {phrase[2].lower()}", _tidy(phrase[3]))


def _tidy(argument: str) -> str:
    return " ".join(argument.replace(HIDDEN, "…").split())
