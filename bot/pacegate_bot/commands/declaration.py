"""What a command declares about itself. The parser, the refusals and the help page all read this."""

import re
from dataclasses import dataclass

from pacegate_bot.commands.parser import MENTION, ParsedCommand
from pacegate_bot.model.facts import Lookup

CANCEL_WORD = r"cancel(?![\w-])"  # for a form; `cancel-token` is another word


@dataclass(frozen=True)
class Command:
    id: str  # stored in the ledger, so it never changes
    usage: str
    does: str
    who: str
    forms: tuple[str, ...]  # patterns for the whole call; a group named `argument` is passed on
    also: tuple[str, ...] = ()  # its names besides the one in `usage`
    on_issues: bool = False
    when_closed: bool = False  # every withdrawal is, or reopening would bring back what was withdrawn
    only_blocks: bool = False  # so it counts even in a text that was edited before the bot saw it
    looks_up: Lookup | None = None
    reads_access: bool = True  # its author's permissions and teams are read afresh, not from the cache

    @property
    def names(self) -> tuple[str, ...]:
        words = self.usage.split()
        return " ".join(words[:2]) if words[0] == MENTION else words[0], *self.also

    def argument_in(self, call: ParsedCommand) -> str | None:
        """None if the call is not this command."""
        for form in self.forms:
            if match := re.fullmatch(form, str(call), re.IGNORECASE):
                return match.groupdict().get("argument") or ""
        return None
