"""The service's connection to GitHub, and its view of one repository."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bot.github.auth import AppCredentials, Credentials, TokenCredentials
from bot.github.errors import Refused
from bot.github.pacing import Pacer
from bot.github.payloads import repository_from
from bot.github.transport import Response, Transport
from bot.model.clock import Clock
from bot.model.facts import Repository
from bot.settings.service import Settings


class GitHub:
    """Making one sends no request, so the service starts while GitHub is down."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        settings.require_credentials()
        self.transport = Transport(settings.github_url, clock)
        self.pacers: dict[int | None, Pacer] = defaultdict(lambda: Pacer(clock))
        self.credentials: Credentials
        if settings.app_id and settings.private_key:
            key = settings.private_key.get_secret_value()
            self.credentials = AppCredentials(self.transport, settings.app_id, key, clock)
        elif settings.github_token:
            self.credentials = TokenCredentials(self.transport, settings.github_token.get_secret_value().strip())

    def at(self, repository: Repository) -> "Remote":
        return Remote(self, repository)

    def installed_repositories(self) -> Iterator[Repository]:
        """A token belongs to no installation; its repositories become known by their webhooks."""
        app = self.credentials
        if not isinstance(app, AppCredentials):
            return
        for installation in self._listed("/app/installations", app.app_token()):
            if not installation.get("suspended_at"):
                token = app.installation_token(installation["id"])
                for listed in self._listed("/installation/repositories", token, "repositories"):
                    if not listed.get("archived"):
                        yield repository_from(listed, installation["id"])

    def _listed(self, path: str, token: str, key: str | None = None) -> Iterator[Any]:
        return _pages(lambda query: self.transport.send("GET", path, token, query=query), key)


class Remote:
    """Paths that do not start with a slash are below `/repos/OWNER/NAME/`."""

    def __init__(self, github: GitHub, repository: Repository) -> None:
        self._github = github
        self.repository = repository
        self.credentials = github.credentials

    def get(self, path: str) -> Response:
        return self._send("GET", path)

    def listed(self, path: str, key: str | None = None, **filters: Any) -> Iterator[Any]:
        return _pages(lambda query: self._send("GET", path, query=query | filters), key)

    def graphql(self, operation: str, variables: Mapping[str, Any]) -> Response:
        return self._authorised(lambda token: self._github.transport.graphql(token, operation, variables))

    def write(self, verb: str, path: str, body: Any, *, guard: Callable[[], None]) -> Response:
        """`guard` runs at the last moment before sending, after any wait for a turn."""
        with self._github.pacers[self.repository.installation_id].turn(verb == "POST" and path.endswith("/comments")):
            guard()
            return self._send(verb, path, body)

    def mutate(self, operation: str, variables: Mapping[str, Any], *, guard: Callable[[], None]) -> Response:
        with self._github.pacers[self.repository.installation_id].turn(is_new_comment=False):
            guard()
            return self.graphql(operation, variables)

    def _send(self, verb: str, path: str, body: Any = None, query: dict[str, Any] | None = None) -> Response:
        full_path = path if path.startswith("/") else f"/repos/{self.repository.full_name}/{path}"
        return self._authorised(lambda token: self._github.transport.send(verb, full_path, token, body, query))

    def _authorised(self, send: Callable[[str], Response]) -> Response:
        try:
            return send(self.credentials.token(self.repository))
        except Refused as refusal:
            if refusal.status != 401:
                raise
        # A token can be revoked before it expires. A 401 did nothing, so sending again is safe.
        self.credentials.forget_token(self.repository)
        return send(self.credentials.token(self.repository))


def _pages(fetch: Callable[[dict[str, Any]], Response], key: str | None) -> Iterator[Any]:
    for page in itertools.count(1):
        response = fetch({"per_page": 100, "page": page})
        yield from response.data[key] if key else response.data
        if not response.has_next_page:
            return
