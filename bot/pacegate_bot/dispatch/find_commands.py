"""Finds the commands in new remarks. Each remark is read once, as it was first written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import chain, islice

from pacegate_bot.commands.declaration import Command
from pacegate_bot.commands.near_misses import meant
from pacegate_bot.commands.parser import COMMAND_LIMIT, ParsedCommand, calls_at_margin, find_calls, names_of_bot
from pacegate_bot.dispatch.registry import REVIEW_BUTTONS, commands_in
from pacegate_bot.messages import replies
from pacegate_bot.model.facts import GHOST, UserComment
from pacegate_bot.model.ledger import Ledger
from pacegate_bot.settings.config import Config

_LATE_WEBHOOK = timedelta(minutes=1)  # the first webhook from a repository tells of something a little earlier
_HINT_LIMIT = 3


@dataclass(frozen=True)
class MatchedCommand:
    command: Command
    call: ParsedCommand
    argument: str | None  # None if it is not written as the command is
    by_button: bool = False
    hint: str | None = None  # for something that only looks like the command


class Replay(Enum):
    """Of a remark whose record a restore may have lost."""

    DONE = auto()  # the bot had read it
    UNSURE = auto()


@dataclass(frozen=True)
class CommentCommands:
    remark: UserComment
    requests: tuple[MatchedCommand, ...]
    is_history: bool  # from before the bot's time: it enters the ledger, but sets nothing off
    replay: Replay | None = None


def arrival(known_since: datetime) -> datetime:
    """When the bot's time in a repository began."""
    return known_since - _LATE_WEBHOOK


class CommandFinder:
    def __init__(self, config: Config, bot_login: str) -> None:
        self._commands = commands_in(config)
        self._by_name = {name: command for command in reversed(self._commands) for name in command.names}
        self._ignores = config.ignore_commands.__contains__
        self._bot_names = names_of_bot(bot_login, config.mentions)

    def read_new(
        self, delivered: Sequence[UserComment], found: Sequence[UserComment], ledger: Ledger, came_at: datetime
    ) -> list[CommentCommands]:
        """A webhook's copy of a remark wins over the snapshot's, which may have been edited since."""
        seen = set(ledger.read_remarks)
        readings = []
        for index, comment in enumerate((*delivered, *found)):
            if seen.isdisjoint({comment.key, comment.version_key}):
                seen.add(comment.version_key)
                is_history = index >= len(delivered) and comment.at < came_at
                readings.append(CommentCommands(comment, tuple(self._requests(comment)), is_history))
        return sorted(readings, key=lambda reading: (reading.remark.at, reading.remark.id))

    def _requests(self, comment: UserComment) -> Iterator[MatchedCommand]:
        if comment.author == GHOST:  # every deleted account has this name
            return
        pressed = (call for state, call in REVIEW_BUTTONS if state is comment.review_state)
        yield from (replace(request, by_button=True) for request in self._known(pressed))
        calls = [call for call in find_calls(comment.body, self._bot_names) if not self._ignores(call.name)]
        known = islice(self._known(calls), COMMAND_LIMIT + 1)
        if comment.edited:  # anyone with write access can edit another person's words, so these grant nothing
            yield from (each for each in known if each.command.only_blocks and each.argument is not None)
        else:
            yield from known
            yield from islice(chain(self._near_misses(calls), self._swallowed(comment.body, calls)), _HINT_LIMIT)

    def _known(self, calls: Iterable[ParsedCommand]) -> Iterator[MatchedCommand]:
        for call in (each for each in calls if each.name in self._by_name):
            tries = (MatchedCommand(command, call, command.argument_in(call)) for command in self._commands)
            yield next(
                (each for each in tries if each.argument is not None),
                MatchedCommand(self._by_name[call.name], call, None),
            )

    def _near_misses(self, calls: Iterable[ParsedCommand]) -> Iterator[MatchedCommand]:
        """Other bots' commands are passed over in silence."""
        for call in {call.name: call for call in calls if call.name not in self._by_name}.values():
            if (name := meant(call.name, self._by_name)) and not self._ignores(name):
                yield MatchedCommand(self._by_name[name], call, None, hint=replies.near_miss(name))

    def _swallowed(self, markdown: str, calls: Iterable[ParsedCommand]) -> Iterator[MatchedCommand]:
        obeyed = {call.name for call in calls}
        lost = (each for each in calls_at_margin(markdown) if each.name not in obeyed and not self._ignores(each.name))
        for request in self._known(dict.fromkeys(lost)):
            if request.argument is not None:
                yield replace(request, argument=None, hint=replies.SWALLOWED)
