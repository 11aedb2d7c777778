"""What a command declares about itself. The parser, the refusals and the help page all read this."""

import re
from dataclasses import dataclass

from bot.commands.parser import Call


@dataclass(frozen=True)
class Command:
    id: str  # stored in the ledger, so it never changes
    usage: str
    does: str
    who: str
    forms: tuple[str, ...]  # patterns for the whole call; a group named `argument` is passed on
    on_issues: bool = False
    when_closed: bool = False  # every withdrawal is, or reopening would bring back what was withdrawn
    reads_labels: bool = False  # needs the repository's list of labels, which costs a request
    reads_access: bool = True  # needs its author's permissions, read afresh

    def argument_in(self, call: Call) -> str | None:
        """None if the call is not this command."""
        for form in self.forms:
            if match := re.fullmatch(form, str(call), re.IGNORECASE):
                return match.groupdict().get("argument") or ""
        return None
