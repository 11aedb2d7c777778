"""Tracks which repositories are served: those that the App is installed on and that PACEGATE_OWNERS allows."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import structlog

from pacegate_bot.github.client import Installation
from pacegate_bot.github.errors import GitHubError
from pacegate_bot.github.tokens import LONGEST_LAG, TokenManager, TokenNotReady
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.scopes import covers, covers_some_of
from pacegate_bot.service.service import Service

DISCOVERY = "discovery"

_DISCOVERY_INTERVAL = timedelta(hours=1)
_INTERVAL_WHEN_POLLING = timedelta(minutes=1)  # for each page of a hundred repositories
_RETRY = timedelta(minutes=5)

log = structlog.get_logger()


@dataclass(frozen=True)
class _Discovery:
    """One listing of all installations. If a new token is not accepted yet, it is retried with the same tokens.

    It may remove only the repositories that were known before the tokens were issued, as they may not see later ones.
    """

    started_at: datetime
    known: frozenset[int]
    tokens: dict[int, TokenManager] = field(default_factory=dict)


class InstallationFilter:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._known = service.store.repositories
        self._tasks = service.store.maintenance
        self._owners = service.settings.owner_patterns
        self._rejected: set[str] = set()
        self._listed: set[int] = set()
        self._unfinished: _Discovery | None = None

    def admits_owner(self, owner: str) -> bool:
        return covers_some_of(self._owners, owner) or self._reject(owner)

    def admits(self, repository: Repository) -> bool:
        if covers(self._owners, repository.full_name):
            return True
        self._known.correct(repository)  # it may be a served repository that was renamed
        return self.admits_owner(repository.owner) and self._reject(repository.full_name)

    def _reject(self, name: str) -> bool:
        if name.lower() not in self._rejected:
            self._rejected.add(name.lower())
            log.warning("not served, since PACEGATE_OWNERS does not list it", name=name)
        return False

    def handle_removed(self, repository: Repository) -> None:
        """Handle a webhook from a removed repository. It may be late, so discovery or the next sweep checks."""
        if self._service.github.can_list:
            self._schedule_discovery(repository)
        else:
            self._known.remember(repository)

    def recheck(self, repository: Repository, *, is_gone: bool) -> None:
        """Handle a refusal to read a repository. An App can tell a removal from a rename or an outdated token."""
        if self._service.github.can_list:
            self._renew_token(repository)
            self._schedule_discovery(repository)
        elif is_gone:
            self.remove(repository)

    def _renew_token(self, repository: Repository) -> None:
        """Drop the cached token, which may not cover a repository that was added after it was issued."""
        if repository.installation_id is not None:
            self._service.github.credentials.forget_token(repository)

    def _schedule_discovery(self, repository: Repository) -> None:
        if self._tasks.claim(f"doubt-{repository.id}", _RETRY):
            self._tasks.schedule(DISCOVERY)

    def remove(self, repository: Repository) -> None:
        self._known.remove(repository)
        self._listed.discard(repository.id)
        log.info("no longer served: uninstalled, archived, deleted or not listed", repository=repository.full_name)

    def discover_if_due(self) -> None:
        interval = _DISCOVERY_INTERVAL
        if self._service.settings.poll:
            interval = min(interval, _INTERVAL_WHEN_POLLING * (1 + self._known.count() // 100))
        if not self._tasks.claim(DISCOVERY, interval):
            return
        now, discovery, self._unfinished = self._service.clock(), self._unfinished, None
        if discovery is None or now - discovery.started_at > 2 * LONGEST_LAG:
            discovery = _Discovery(now, frozenset(each.id for each in self._known.present()))
        try:
            if not self._discover(discovery):
                self._tasks.schedule(DISCOVERY, min(interval, _RETRY))
        except TokenNotReady as lag:
            self._unfinished = discovery
            self._tasks.schedule(DISCOVERY, lag.until - self._service.clock())

    def _discover(self, discovery: _Discovery) -> bool:
        """Sync the served repositories with GitHub. Return False if a listing failed; its repositories are kept."""
        unlisted = {each.id: each for each in self._known.present() if each.id in discovery.known}
        if not self._service.github.can_list:
            unlisted = {each.id: each for each in unlisted.values() if not covers(self._owners, each.full_name)}
        try:
            failed = self._list_all(unlisted, discovery)
            # A list that shrinks between two pages skips an entry, so removal takes two listings.
            if any(each.installation_id not in failed for each in unlisted.values()):
                failed |= self._list_all(unlisted, discovery)
        except TokenNotReady:
            raise
        except GitHubError as error:
            log.error("listing the App's installations failed", error=str(error))
            return False
        for repository in unlisted.values():
            if repository.installation_id not in failed:
                self.remove(repository)
        return not failed

    def _list_all(self, unlisted: dict[int, Repository], discovery: _Discovery) -> set[int | None]:
        """Register all that GitHub lists, and drop it from `unlisted`. Return the installations that failed."""
        failed: set[int | None] = set()
        lag = None
        for installation in self._service.github.installations():
            try:
                if not installation.owner or self.admits_owner(installation.owner):
                    self._register(installation, unlisted, discovery)
            except TokenNotReady as error:
                lag = error  # the other installations' tokens can lag at the same time
            except GitHubError as error:
                log.error("listing the repositories failed", error=str(error), owner=installation.owner)
                failed |= {installation.id, None}
        if lag:
            raise lag
        return failed

    def _register(self, installation: Installation, unlisted: dict[int, Repository], discovery: _Discovery) -> None:
        for repository in filter(self.admits, self._service.github.repositories_of(installation, discovery.tokens)):
            if repository.id not in self._listed:
                self._listed.add(repository.id)
                self._renew_token(repository)
            if unlisted.pop(repository.id, None) != repository:
                self._known.remember(repository)
