"""Finds the commands in new remarks. Each remark is read once, as it was first written."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from bot.commands.declaration import Command
from bot.commands.near_misses import meant
from bot.commands.parser import COMMAND_LIMIT, Call, find_calls
from bot.model.facts import GHOST, Remark
from bot.model.ledger import Ledger
from bot.rules.table import REVIEW_BUTTONS, commands_in
from bot.settings.config import Config

_LATE_WEBHOOK = timedelta(minutes=1)  # the first webhook from a repository tells of something a little earlier
_HINT_LIMIT = 3


@dataclass(frozen=True)
class Request:
    command: Command
    call: Call
    argument: str | None  # None if it is not written as the command is
    by_button: bool = False
    meant: str | None = None  # the name that its own is a slip for


@dataclass(frozen=True)
class Reading:
    remark: Remark
    requests: tuple[Request, ...]
    is_history: bool  # from before the bot's time: it enters the ledger, but sets nothing off


def arrival(known_since: datetime) -> datetime:
    """When the bot's time in a repository began."""
    return known_since - _LATE_WEBHOOK


class Reader:
    def __init__(self, config: Config, bot_names: Collection[str]) -> None:
        self._commands = commands_in(config)
        self._by_name = {name: command for command in reversed(self._commands) for name in command.names}
        self._ignored = {f"/{name.lower().removeprefix('/')}" for name in config.ignore_commands}
        self._bot_names = {"pacegate", *bot_names, *config.mentions}

    def read_new(
        self, delivered: Sequence[Remark], found: Sequence[Remark], ledger: Ledger, came_at: datetime
    ) -> list[Reading]:
        """A webhook's copy of a remark wins over the snapshot's, which may have been edited since."""
        seen = set(ledger.read_remarks)
        readings = []
        for index, remark in enumerate((*delivered, *found)):
            if seen.isdisjoint({remark.key, remark.version_key}):
                seen.add(remark.version_key)
                is_history = index >= len(delivered) and remark.at < came_at
                readings.append(Reading(remark, tuple(self._requests(remark)), is_history))
        return sorted(readings, key=lambda reading: (reading.remark.at, reading.remark.id))

    def _requests(self, remark: Remark) -> Iterator[Request]:
        if remark.author == GHOST:  # every deleted account has this name
            return
        pressed = (call for state, call in REVIEW_BUTTONS if state is remark.review_state)
        yield from (replace(request, by_button=True) for request in self._known(pressed))
        # Anyone with write access can edit another person's words, so an edited text speaks for nobody.
        if not remark.edited:
            calls = [call for call in find_calls(remark.body, self._bot_names) if call.name not in self._ignored]
            yield from islice(self._known(calls), COMMAND_LIMIT + 1)
            yield from islice(self._near_misses(calls), _HINT_LIMIT)

    def _known(self, calls: Iterable[Call]) -> Iterator[Request]:
        for call in (each for each in calls if each.name in self._by_name):
            tries = (Request(command, call, command.argument_in(call)) for command in self._commands)
            yield next(
                (each for each in tries if each.argument is not None), Request(self._by_name[call.name], call, None)
            )

    def _near_misses(self, calls: Iterable[Call]) -> Iterator[Request]:
        """Other bots' commands are passed over in silence."""
        for call in {call.name: call for call in calls if call.name not in self._by_name}.values():
            if (name := meant(call.name, self._by_name)) and name not in self._ignored:
                yield Request(self._by_name[name], call, None, meant=name)
