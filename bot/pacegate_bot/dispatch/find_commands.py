"""Finds the commands in new comments. Each comment is read once, as it was first written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import chain, islice

from pacegate_bot.commands.declaration import Command
from pacegate_bot.commands.near_misses import intended_command
from pacegate_bot.commands.parser import (
    COMMAND_LIMIT,
    ParsedCommand,
    bare_mentions,
    commands_at_margin,
    names_of_bot,
    parse_commands,
)
from pacegate_bot.dispatch.registry import REVIEW_BUTTONS, commands_in
from pacegate_bot.messages import replies
from pacegate_bot.model.facts import GHOST, UserComment
from pacegate_bot.model.ledger import Ledger
from pacegate_bot.settings.config import Config

_LATE_WEBHOOK = timedelta(minutes=1)  # a repository's first webhook reports something slightly earlier
_HINT_LIMIT = 3


@dataclass(frozen=True)
class MatchedCommand:
    command: Command
    call: ParsedCommand
    argument: str | None  # None if the command is malformed
    by_button: bool = False
    hint: str | None = None  # the reply to something that only looks like the command


class Replay(Enum):
    """Whether the bot had read a comment whose record a restore may have lost."""

    DONE = auto()
    UNSURE = auto()


@dataclass(frozen=True)
class CommentCommands:
    """An unread comment, with the commands in it."""

    comment: UserComment
    commands: tuple[MatchedCommand, ...]
    is_history: bool  # it predates the installation: it enters the ledger, but has no effects
    replay: Replay | None = None


def arrival(known_since: datetime) -> datetime:
    """The time from which the bot acts on a repository's comments."""
    return known_since - _LATE_WEBHOOK


class CommandFinder:
    def __init__(self, config: Config, bot_login: str) -> None:
        self._commands = commands_in(config)
        self._by_name = {name: command for command in reversed(self._commands) for name in command.names}
        self._ignores = config.ignore_commands.__contains__
        self._bot_names = names_of_bot(bot_login, config.mentions)

    def read_new(
        self, delivered: Sequence[UserComment], found: Sequence[UserComment], ledger: Ledger, installed_at: datetime
    ) -> list[CommentCommands]:
        """Parse the unread comments, oldest first. A webhook's copy wins over the snapshot's, which may be edited."""
        seen = set(ledger.read_remarks)
        new_comments = []
        for index, comment in enumerate((*delivered, *found)):
            if seen.isdisjoint({comment.key, comment.version_key}):
                seen.add(comment.version_key)
                is_history = index >= len(delivered) and comment.at < installed_at
                new_comments.append(CommentCommands(comment, tuple(self._commands_in(comment)), is_history))
        return sorted(new_comments, key=lambda unread: (unread.comment.at, unread.comment.id))

    def _commands_in(self, comment: UserComment) -> Iterator[MatchedCommand]:
        if comment.author == GHOST:  # every deleted account has this name
            return
        pressed = (call for state, call in REVIEW_BUTTONS if state is comment.review_state)
        yield from (replace(matched, by_button=True) for matched in self._known(pressed))
        calls = [call for call in parse_commands(comment.body, self._bot_names) if not self._ignores(call.name)]
        known = islice(self._known(calls), COMMAND_LIMIT + 1)
        if comment.edited:  # any writer can edit another person's comment, so it grants nothing
            yield from (each for each in known if each.command.only_blocks and each.argument is not None)
        else:
            yield from known
            mentions = (call for call in bare_mentions(comment.body, self._bot_names) if not self._ignores(call.name))
            hints = chain(self._near_misses(chain(calls, mentions)), self._hidden_by_markdown(comment.body, calls))
            yield from islice(hints, _HINT_LIMIT)

    def _known(self, calls: Iterable[ParsedCommand]) -> Iterator[MatchedCommand]:
        for call in (each for each in calls if each.name in self._by_name):
            tries = (MatchedCommand(command, call, command.argument_in(call)) for command in self._commands)
            yield next(
                (each for each in tries if each.argument is not None),
                MatchedCommand(self._by_name[call.name], call, None),
            )

    def _near_misses(self, calls: Iterable[ParsedCommand]) -> Iterator[MatchedCommand]:
        """Hints for mistyped commands. Other bots' commands get no reply."""
        hinted = set()
        for call in dict.fromkeys(call for call in calls if call.name not in self._by_name):
            name = intended_command(call, self._by_name)
            if name and not self._ignores(name) and (call.name, name) not in hinted:
                hinted.add((call.name, name))
                yield MatchedCommand(self._by_name[name], call, None, hint=replies.near_miss(name))

    def _hidden_by_markdown(self, markdown: str, calls: Iterable[ParsedCommand]) -> Iterator[MatchedCommand]:
        """Hints for commands that Markdown hid by accident, such as on the line after a quote."""
        found = {call.name for call in calls}
        lost = (
            each for each in commands_at_margin(markdown) if each.name not in found and not self._ignores(each.name)
        )
        for matched in self._known(dict.fromkeys(lost)):
            if matched.argument is not None:
                yield replace(matched, argument=None, hint=replies.INSIDE_MARKUP)
