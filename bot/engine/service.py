"""The service's parts, put together once for each process."""

from datetime import datetime, timedelta

from bot.engine.contents import Contents
from bot.engine.recovery import Recovery
from bot.github.client import GitHub
from bot.github.recent import Recent
from bot.messages.links import Links
from bot.model.clock import Clock, system_clock
from bot.model.facts import Repository
from bot.settings.service import Settings
from bot.store.store import Store

_LONGEST_BACKOFF = timedelta(minutes=15)


def backoff(first: timedelta, attempts: int) -> timedelta:
    return min(first * (1 << min(attempts - 1, 12)), _LONGEST_BACKOFF)


class LookAgain(Exception):
    """A pass has done what it can for now."""

    def __init__(self, at: datetime) -> None:
        super().__init__(at)
        self.at = at


class Service:
    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        self.settings = settings
        self.clock = clock
        self.github = GitHub(settings, clock)
        self.store = Store(settings.database, clock, settings.owner_patterns)
        self.recovery = Recovery(self.store.restores, clock, settings.data_dir / "heartbeat")
        self.recent = Recent(clock)
        self.contents = Contents(self.github, self.recent, settings.data_dir / "mirrors")

    def links(self, repository: Repository) -> Links:
        settings = self.settings
        return Links(repository, settings.public_url, settings.has_sign_in, settings.is_in_private_mode)
