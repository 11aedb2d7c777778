"""The two ways of being someone on GitHub: as an App, or with a person's token."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Protocol

import jwt

from bot.github.transport import Transport
from bot.model.clock import Clock
from bot.model.facts import Repository
from bot.model.rate_limits import NO_INSTALLATION
from bot.settings.service import load_key

_RENEW_BEFORE = timedelta(minutes=15)  # long enough for a clone that starts with the token


@dataclass(frozen=True)
class Identity:
    login: str
    app_id: int | None = None

    @property
    def is_app(self) -> bool:
        return self.app_id is not None


class Credentials(Protocol):
    needs_relay: bool  # it has no token weak enough for a runner, so the service relays the runner's fetches

    @property
    def identity(self) -> Identity: ...

    def token(self, repository: Repository) -> str: ...

    def forget_token(self, repository: Repository) -> None: ...

    def checkout_token(self, repository: Repository) -> str | None:
        """A token that can only read this repository, if there can be one."""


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

    def forget_token(self, repository: Repository) -> None:
        """There is no other to turn to."""

    def checkout_token(self, repository: Repository) -> None:
        """A personal token cannot be narrowed."""


class AppCredentials:
    needs_relay = False

    def __init__(self, transport: Transport, app_id: str, private_key: str, clock: Clock) -> None:
        self._transport = transport
        self._app_id = app_id
        self._private_key = load_key(private_key)
        self._clock = clock
        self._tokens: dict[int, tuple[str, datetime]] = {}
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
        installation_id = self._installation_of(repository)
        if self._installations.get(repository.id, installation_id) != installation_id:
            self._tokens.pop(installation_id, None)  # it may not reach a repository that has been transferred since
        self._installations[repository.id] = installation_id
        return self.installation_token(installation_id)

    def installation_token(self, installation_id: int) -> str:
        cached = self._tokens.get(installation_id)
        if cached is None or cached[1] - self._clock() < _RENEW_BEFORE:
            cached = self._tokens[installation_id] = self._mint(installation_id, None)
            self._transport.rate_limits.follow(cached[0], installation_id)
        return cached[0]

    def forget_token(self, repository: Repository) -> None:
        self._tokens.pop(self._installation_of(repository), None)
        if repository.installation_id is None:
            self._installations.pop(repository.id, None)

    def checkout_token(self, repository: Repository) -> str:
        narrowing = {"repository_ids": [repository.id], "permissions": {"contents": "read"}}
        return self._mint(self._installation_of(repository), narrowing)[0]

    def _mint(self, installation_id: int, narrowing: dict[str, Any] | None) -> tuple[str, datetime]:
        path = f"/app/installations/{installation_id}/access_tokens"
        response = self._transport.send("POST", path, self.app_token(), narrowing)
        lifetime = datetime.fromisoformat(response.data["expires_at"]) - response.date
        return response.data["token"], self._clock() + lifetime

    def _installation_of(self, repository: Repository) -> int:
        """A repository's own webhook, unlike the App's, does not name the installation."""
        if repository.installation_id is not None:
            return repository.installation_id
        if repository.id not in self._installations:
            path = f"/repos/{repository.full_name}/installation"
            self._installations[repository.id] = self._transport.send("GET", path, self.app_token()).data["id"]
        return self._installations[repository.id]
