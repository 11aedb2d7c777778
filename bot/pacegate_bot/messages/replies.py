"""Replies that any command can get, such as a usage error or a request to repeat it."""

from collections.abc import Sequence

from pacegate_bot.commands.parser import COMMAND_LIMIT, ParsedCommand
from pacegate_bot.messages.markdown import bullets, code, commit

INSIDE_MARKUP = (
    "I did nothing, because Markdown makes this line part of the quote, code or HTML before it. "
    "If you meant it, please repeat it in a new comment."
)
UNSURE_AFTER_A_RESTORE = (
    "my records were restored from a backup, and I cannot tell whether I carried this out. "
    "If it is still needed, please repeat it."
)
COMMIT_UNKNOWN_AFTER_A_RESTORE = (
    "my records were restored from a backup, and no longer show which commit this was for. "
    "Please look at the current one and repeat the command."
)
ONLY_ON_PULLS = "this works on pull requests only."


def only_while_open(is_pull: bool) -> str:
    return f"this works only while the {'pull request' if is_pull else 'issue'} is open."


def reply(login: str, answers: Sequence[tuple[ParsedCommand, str]]) -> str:
    lines = [f"{code(call)}: {answer}" for call, answer in answers]
    return f"@{login}, about {lines[0]}" if len(lines) == 1 else f"@{login}, about your commands:\n\n{bullets(lines)}"


def usage(form: str) -> str:
    return f"I did nothing, because the syntax is {code(form)}, with nothing else on its line."


def no_conditions(command: str) -> str:
    return (
        "I did nothing, because this takes effect at once and the words after it may be a condition. "
        f"When you mean it, write {code(command)} on a line of its own."
    )


def near_miss(name: str) -> str:
    return f"I did nothing. Did you mean {code(name)}?"


def too_many_commands(login: str) -> str:
    return f"@{login}, that is more than {COMMAND_LIMIT} commands in one comment, so I ran none of them."


def ask_again(sha: str) -> str:
    return (
        f"I cannot be sure that you had seen the current commit, {commit(sha)}, when you wrote this. "
        "Please look at it and repeat the command."
    )
