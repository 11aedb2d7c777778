"""`Command`: a command's syntax and help text. The parser, the usage replies and the help page all read it."""

import re
from dataclasses import dataclass

from pacegate_bot.commands.parser import MENTION, ParsedCommand
from pacegate_bot.model.facts import Lookup

CANCEL_WORD = r"cancel(?![\w-])"  # for use in `forms`; it does not match `cancel-token`
_UNDOING = ("/un", "/remove-", f"{MENTION} remove")


@dataclass(frozen=True)
class Command:
    id: str  # stored in the ledger, so it never changes
    usage: str
    does: str
    who: str
    forms: tuple[str, ...]  # regular expressions for the whole command; the group `argument` goes to the handler
    also: tuple[str, ...] = ()  # aliases of the name in `usage`
    on_issues: bool = False
    when_closed: bool = False  # set it for every cancel, or reopening would bring the grant back
    only_blocks: bool = False  # it grants nothing, so it counts even in an edited comment
    looks_up: Lookup | None = None
    reads_access: bool = True  # fetch its author's permissions and teams again, bypassing the cache

    @property
    def names(self) -> tuple[str, ...]:
        words = self.usage.split()
        return " ".join(words[:2]) if words[0] == MENTION else words[0], *self.also

    @property
    def is_two_way(self) -> bool:
        """Whether one of its names undoes another, as `/unassign` does. A cancel is a command of its own."""
        return not self.id.endswith("cancel") and any(name.startswith(_UNDOING) for name in self.also)

    def argument_in(self, call: ParsedCommand) -> str | None:
        """Return the argument, or None if the text matches none of this command's forms."""
        for form in self.forms:
            if match := re.fullmatch(form, str(call), re.IGNORECASE):
                return match.groupdict().get("argument") or ""
        return None
