"""A pull request's history on its page: its heads, and who gave which command at which of them."""

import re
from dataclasses import replace

from pacegate_bot.commands.parser import ParsedCommand
from pacegate_bot.dispatch.registry import COMMANDS
from pacegate_bot.features.benchmarks.commands import TRY
from pacegate_bot.features.labels.commands import FAMILY, LABEL, MENTION
from pacegate_bot.features.merge import cherry_pick
from pacegate_bot.features.review import approval, hold
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.ledger import CommandRecord, Head, Ledger
from pacegate_bot.store.page_queries import PullHistory
from pacegate_bot.web.pages.site import Data

_COMMANDS = {each.id: each for each in COMMANDS}
_PLACEHOLDERS = re.compile(r" (?!(cancel|all|help)( |$)).*")  # the part of a usage that stands for the argument


def timeline(repository: Repository, history: PullHistory) -> list[Data]:
    shas, ineffective = {each.serial: each.sha for each in history.heads}, _ineffective(history)
    # A GitHub review can be recorded as both an lgtm and an approval. Show it once.
    reviews = {each.remark_key: each for each in history.entries if each.by_button}
    commands = [*reviews.values(), *(each for each in history.entries if not each.by_button)]
    events = [_head_event(repository, each) for each in history.heads] + [
        _command_event(each, shas) | {"had_no_effect": each.order in ineffective}
        for each in sorted(commands, key=lambda each: each.order)
    ]
    return sorted(events, key=lambda each: each["at"])


def _ineffective(history: PullHistory) -> set[object]:
    """Returns the `order` of each cancel that ended nothing.

    The ledger keeps these although the bot refused them, because what they cancel may still arrive in a late webhook.
    """
    ids = {each.author: each.author_id for each in history.entries if each.author_id}

    def account(login: str, known: int | None = None) -> str:
        return str(known or ids.get(login) or login)  # the same after a change of login

    entries = tuple(replace(each, author=account(each.author, each.author_id)) for each in history.entries)
    ledger = Ledger(entries=entries, effect_keys=history.effect_keys)
    found = (
        *hold.ineffective_lifts(ledger),
        *approval.ineffective_cancels(ledger, account(history.summary.author)),
        *cherry_pick.ineffective_cancels(ledger),
    )
    return {each.order for each in found if not each.by_button}


def _head_event(repository: Repository, head: Head) -> Data:
    return {
        "kind": "commit",
        "at": head.first_seen,
        "sha": head.sha,
        "base_ref": head.base_ref,
        "is_same_patch": head.patch_since != head.serial,
        "github_url": f"{repository.html_url}/commit/{head.sha}",
    }


def _command_event(entry: CommandRecord, shas: dict[int, str]) -> Data:
    return {
        "kind": "review" if entry.by_button else "label" if entry.remark_key == hold.BY_LABEL else "command",
        "at": entry.at,
        "sha": shas.get(entry.head_serial or 0),
        "who": entry.author,
        "command": entry.command,
        "words": _words(entry),
        "github_url": entry.url if entry.url.startswith("http") else None,
    }


def _words(entry: CommandRecord) -> str:
    """Returns the command as it could have been typed. Older entries of a two-way command do not say which way."""
    if entry.name:
        return str(ParsedCommand(entry.name, entry.argument))
    if (command := _COMMANDS.get(entry.command)) is None:
        name = entry.command
    elif command in (LABEL, FAMILY, MENTION):
        name = "added or removed labels:"
    elif command.is_two_way:
        name = " or ".join(command.names)
    else:
        name = _PLACEHOLDERS.sub("", command.usage)
    return " ".join(filter(None, (name, entry.argument.strip(), "--pr-config" * (command is TRY))))
