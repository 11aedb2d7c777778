"""Parses commands: `/name argument` lines, `!build`, and `@pacegate verb [a, b]` phrases."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from pacegate_bot.commands.visible import HIDDEN, lines_outside_code, visible_lines

COMMAND_LIMIT = 50
MENTION = "@pacegate"
HELP = f"{MENTION} help"

# Trailing punctuation is taken as part of the name, so that `/lgtm!` gets a hint instead of being ignored.
_SLASH = re.compile(r"(/[a-z][a-z0-9_-]*[.,:;!]*|!build)(?:\s.*)?", re.IGNORECASE | re.ASCII)
_MAY_HAVE_COMMAND = re.compile("[/@]|!b", re.IGNORECASE)
_ADDRESS = r"(?<![\w@/\\-])@([\w-]+)(?:\[bot\])?[:,]?\s+"
_PHRASE = re.compile(
    _ADDRESS + r"(?:([a-z]+)(?:(?<=run) ci)?\s*\[([^\[\]]*)\]|(help)(?:,? please)?[.!?]*$)", re.IGNORECASE
)
_FEW_WORDS = re.compile(_ADDRESS + r"(/?[a-z][a-z-]*(?: [a-z-]+){0,2}?)(?:,? please)?[.!?]*$", re.IGNORECASE)


@dataclass(frozen=True)
class ParsedCommand:
    """A command as found in text. `name` is normalised, as in `/lgtm` or `@pacegate add`."""

    name: str
    argument: str = ""
    typed: str = field(default="", compare=False)  # the argument with its markup
    is_bare: bool = False  # a mention with no list in brackets

    def __str__(self) -> str:
        if self.name.startswith(MENTION) and self.name != HELP and not self.is_bare:
            return f"{self.name} [{self.argument}]"
        return f"{self.name} {self.argument}".strip()


def names_of_bot(login: str, aliases: Collection[str]) -> set[str]:
    """The names that address the bot after an `@`."""
    return {"pacegate", login.removesuffix("[bot]"), *aliases}


def parse_commands(markdown: str, bot_names: Collection[str]) -> Iterator[ParsedCommand]:
    if not _MAY_HAVE_COMMAND.search(markdown):
        return
    for line in visible_lines(markdown):
        if line.at_margin and (slash := _SLASH.fullmatch(line.text)):
            argument, typed = (_tidy(each.removeprefix(slash[1])) for each in (line.with_code, line.typed))
            yield ParsedCommand(slash[1].lower(), argument, typed)
        for phrase in _PHRASE.finditer(line.text):
            if phrase[1].lower() in bot_names:
                yield ParsedCommand(f"{MENTION} {(phrase[2] or phrase[4]).lower()}", _tidy(phrase[3] or ""))


def bare_mentions(markdown: str, bot_names: Collection[str]) -> Iterator[ParsedCommand]:
    """Every line that only addresses the bot with up to three words. None is a command, but one may be meant as one."""
    is_mentioned = any(f"@{name}" in markdown.lower() for name in bot_names)
    for line in visible_lines(markdown) if is_mentioned else ():
        if (found := _FEW_WORDS.fullmatch(line.text)) and found[1].lower() in bot_names:
            yield ParsedCommand(f"{MENTION} {found[2].lower()}", is_bare=True)


def is_only_commands(line: str, bot_names: Collection[str]) -> bool:
    """Whether a line holds only commands. Any bot's slash command counts, but not a path such as /usr/bin."""
    line = line.strip()
    rest = _PHRASE.sub(lambda phrase: "" if phrase[1].lower() in bot_names else phrase[0], line)
    return bool(_SLASH.fullmatch(line)) or (rest != line and not re.search(r"\w", rest))


def commands_at_margin(markdown: str) -> Iterator[ParsedCommand]:
    """Every line that looks like a command outside code and HTML comments, even if Markdown hides it."""
    for line in lines_outside_code(markdown) if _MAY_HAVE_COMMAND.search(markdown) else ():
        if slash := _SLASH.fullmatch(line.rstrip()):
            yield ParsedCommand(slash[1].lower(), _tidy(line.removeprefix(slash[1])))


def _tidy(argument: str) -> str:
    return " ".join(argument.replace(HIDDEN, "…").split())
