"""The review process and the command reference, for the help page and the approval notice."""

from collections.abc import Iterable

from bot.commands.declaration import Command
from bot.messages.markup import code, table

PROCESS = """\
1. Builds start by themselves for the project's own people. For anyone else, a maintainer first comments `/ok-to-test`.
2. A reviewer reads the change and comments `/lgtm`. A new push needs a new `/lgtm`.
3. For each changed file, an approver from an OWNERS file at or above it comments `/approve`. Approvals outlast pushes.
4. The `pacegate` status lists what is still missing, and turns green when nothing is."""

SYNTAX = (
    "A slash command starts its own line. Commands in code, quotes or HTML comments, or added by an edit, do nothing."
)


def command_table(commands: Iterable[Command]) -> str:
    rows = ((code(command.usage), command.does, command.who) for command in commands)
    return table(("Command", "What it does", "Who may"), ("---",) * 3, rows)
