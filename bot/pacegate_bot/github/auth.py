"""Authenticates to GitHub, either as an App with installation tokens or with a personal access token."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Protocol

import jwt

from pacegate_bot.github.errors import Refused
from pacegate_bot.github.tokens import Answer, Sleep, Token, TokenManager
from pacegate_bot.github.transport import Transport
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.rate_limits import NO_INSTALLATION
from pacegate_bot.settings.service import load_key


@dataclass(frozen=True)
class Identity:
    login: str
    app_id: int | None = None

    @property
    def is_app(self) -> bool:
        return self.app_id is not None


class _NotInstalled(Refused):
    """The installation does not exist, so GitHub issued no token for it."""


class Credentials(Protocol):
    needs_relay: bool  # there is no read-only token to give a runner, so the service relays its fetches

    @property
    def identity(self) -> Identity: ...

    def token(self, repository: Repository) -> str: ...

    def use_token(self, repository: Repository, send: Callable[[str], Answer]) -> Answer:
        """Calls `send` with the token, more than once if a refusal may be the token's fault."""

    def suspect_lag(self, repository: Repository, token: str) -> None:
        """Raises `TokenNotReady` if the git server may have refused this token only because it is new."""

    def forget_token(self, repository: Repository) -> None: ...

    def checkout_token(self, repository: Repository) -> str | None:
        """Returns a token that can only read this repository, or None if one cannot be issued."""


class TokenCredentials:
    needs_relay = True

    def __init__(self, transport: Transport, token: str) -> None:
        self._transport = transport
        self._token = token
        transport.rate_limits.follow(token, NO_INSTALLATION)

    @cached_property
    def identity(self) -> Identity:
        return Identity(self._transport.send("GET", "/user", self._token).data["login"].lower())

    def token(self, repository: Repository) -> str:
        return self._token

    def use_token(self, repository: Repository, send: Callable[[str], Answer]) -> Answer:
        try:
            return send(self._token)
        except Refused as refusal:
            if refusal.status != 401:
                raise
        return send(self._token)  # GitHub now and then refuses a valid token

    def suspect_lag(self, repository: Repository, token: str) -> None:
        """Does nothing: a personal token was issued before the service started."""

    def forget_token(self, repository: Repository) -> None:
        """Does nothing: there is no other token."""

    def checkout_token(self, repository: Repository) -> None:
        """Returns None: a personal token cannot be restricted to one repository."""


class AppCredentials:
    needs_relay = False

    def __init__(self, transport: Transport, app_id: str, private_key: str, clock: Clock, sleep: Sleep | None) -> None:
        self._transport = transport
        self._app_id = app_id
        self._private_key = load_key(private_key)
        self._clock = clock
        self._sleep = sleep
        self._managers: dict[int, TokenManager] = {}  # by installation
        self._installations: dict[int, int] = {}  # by repository

    @cached_property
    def identity(self) -> Identity:
        app = self._transport.send("GET", "/app", self.app_token()).data
        return Identity(f"{app['slug'].lower()}[bot]", app["id"])

    def app_token(self) -> str:
        now = int(self._clock().timestamp())
        # Backdated, and short of the ten minutes allowed, in case the two clocks differ.
        return jwt.encode({"iss": self._app_id, "iat": now - 60, "exp": now + 480}, self._private_key, "RS256")

    def token(self, repository: Repository) -> str:
        return self._manager_for(repository).current().text

    def use_token(self, repository: Repository, send: Callable[[str], Answer]) -> Answer:
        try:
            return self._manager_for(repository).use(send)
        except _NotInstalled:
            if repository.installation_id is not None:
                raise
        self.forget_token(repository)  # the App may have been reinstalled under another id
        return self._manager_for(repository).use(send)

    def suspect_lag(self, repository: Repository, token: str) -> None:
        self._manager_for(repository).suspect_lag(token)

    def installation_token(self, installation_id: int) -> str:
        return self.token_manager(installation_id).current().text

    def forget_token(self, repository: Repository) -> None:
        self.token_manager(self._installation_of(repository)).forget()
        if repository.installation_id is None:
            self._installations.pop(repository.id, None)

    def checkout_token(self, repository: Repository) -> str:
        scope = {"repository_ids": [repository.id], "permissions": {"contents": "read"}}
        return self._mint(self._installation_of(repository), scope).text

    def token_manager(self, installation_id: int) -> TokenManager:
        """Returns the manager of the service's own token for an installation."""
        if (manager := self._managers.get(installation_id)) is None:
            manager = self._new_manager(lambda: self._mint(installation_id, None))
            manager.on_change = lambda token: self._transport.rate_limits.follow(token, installation_id)
        return self._managers.setdefault(installation_id, manager)

    def listing_manager(self, installation_id: int) -> TokenManager:
        """Returns a manager for a new token that can only list the installation's repositories."""
        return self._new_manager(lambda: self._mint(installation_id, {"permissions": {"metadata": "read"}}))

    def _new_manager(self, issue: Callable[[], Token]) -> TokenManager:
        def try_out(token: str) -> None:
            self._transport.send("GET", "/installation/repositories", token, query={"per_page": 1})

        return TokenManager(issue, try_out, self._clock, self._sleep)

    def _manager_for(self, repository: Repository) -> TokenManager:
        manager = self.token_manager(installation_id := self._installation_of(repository))
        if self._installations.get(repository.id, installation_id) != installation_id:
            manager.forget()  # its token may not reach a repository that has been transferred since
        self._installations[repository.id] = installation_id
        return manager

    def _mint(self, installation_id: int, scope: dict[str, Any] | None) -> Token:
        path = f"/app/installations/{installation_id}/access_tokens"
        try:
            response = self._transport.send("POST", path, self.app_token(), scope)
        except Refused as refusal:
            if refusal.is_missing:
                raise _NotInstalled(refusal.status, refusal.reason, f"POST {path}") from None
            raise
        lifetime = datetime.fromisoformat(response.data["expires_at"]) - response.date
        return Token(response.data["token"], now := self._clock(), now + lifetime)

    def _installation_of(self, repository: Repository) -> int:
        """Returns the installation's id. It is looked up if unknown: a repository-level webhook does not name it."""
        if repository.installation_id is not None:
            return repository.installation_id
        if repository.id not in self._installations:
            path = f"/repos/{repository.full_name}/installation"
            self._installations[repository.id] = self._transport.send("GET", path, self.app_token()).data["id"]
        return self._installations[repository.id]
