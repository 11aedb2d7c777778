"""Describes the review process and lists the commands, for `@pacegate help`, the help page and the approval notice."""

from collections.abc import Iterable

from pacegate_bot.commands.declaration import Command
from pacegate_bot.messages.markdown import code, folded, paragraphs, table
from pacegate_bot.settings.config import Config

SYNTAX = (
    "A slash command starts its own line. Commands in code, quotes or HTML comments, or added by an edit, do nothing."
)


DEFAULTS = "These are the defaults. `@pacegate help` in a comment gives a repository's own rules and commands."
BUILDS = "Builds start automatically for members and people with write access. Others need an `/ok-to-test`."

_APPROVALS_KEPT = "Approvals survive pushes, but do not cover later edits to OWNERS files or the config."


def process(config: Config) -> str:
    required, approve = config.lgtm.required, config.approve
    reviewers = "A reviewer reads the change and comments" if required == 1 else f"{required} reviewers each comment"
    button = ["`/lgtm`"] * config.lgtm.review_acts_as_lgtm + ["`/approve`"] * (not approve.ignore_review_state)
    steps = (
        required and f"{reviewers} `/lgtm`. Changing the diff removes the lgtm; a rebase or squash keeps it.",
        "For each changed file, one of its owners comments `/approve`"
        + (" or `/lgtm`. " if approve.lgtm_acts_as_approve else ". ")
        + ("Changing the diff removes approvals." if approve.reset_on_push else _APPROVALS_KEPT),
        "The `pacegate` status lists what is still missing, and turns green when nothing is.",
    )
    return paragraphs(
        "\n".join(f"{number}. {step}" for number, step in enumerate(filter(None, steps), start=1)),
        f"GitHub's Approve button counts as {' and '.join(button) or 'neither `/lgtm` nor `/approve`'}.",
    )


def answer(login: str, config: Config, commands: Iterable[Command]) -> str:
    reference = folded("All commands", paragraphs(SYNTAX, command_table(commands)))
    return paragraphs(
        f"@{login}, this is how review works here:", process(config), BUILDS if config.jobs else None, reference
    )


def command_table(commands: Iterable[Command]) -> str:
    rows = ((code(command.usage), command.does, command.who) for command in commands)
    return table(("Command", "What it does", "Who may"), ("---",) * 3, rows)
