"""The GitHub client. `GitHub` holds the credentials and rate-limit state; `Remote` sends one repository's requests.

Other modules of this package take a `Remote`. It picks the token, throttles writes, and sends through `Transport`.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from pacegate_bot.github.auth import AppCredentials, Credentials, TokenCredentials
from pacegate_bot.github.background_budget import BackgroundBudget
from pacegate_bot.github.payloads import repository_from
from pacegate_bot.github.tokens import Sleep, TokenManager
from pacegate_bot.github.transport import Response, Transport
from pacegate_bot.github.write_throttle import WriteThrottle
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Repository
from pacegate_bot.settings.service import Settings


@dataclass(frozen=True)
class Installation:
    """An installation of the App. A personal token counts as one installation, with no id and no owner."""

    id: int | None = None
    owner: str | None = None


class GitHub:
    """One per process. Creating it sends no request, so the service can start while GitHub is down."""

    def __init__(self, settings: Settings, clock: Clock, sleep: Sleep | None = None) -> None:
        """With `sleep`, as on the command line, waits for a new token to work. Without it, raises `TokenNotReady`."""
        settings.require_credentials()
        self.transport = Transport(settings.github_url, clock)
        self.write_throttles: dict[int | None, WriteThrottle] = defaultdict(lambda: WriteThrottle(clock))
        self.background_budget = BackgroundBudget(clock)
        # With a personal token and no polling, repositories are known only from their webhooks.
        self.can_list = bool(settings.app_id) or settings.poll
        self.credentials: Credentials
        if settings.app_id and settings.private_key:
            key = settings.private_key.get_secret_value()
            self.credentials = AppCredentials(self.transport, settings.app_id, key, clock, sleep)
        elif settings.github_token:
            self._personal_token = settings.github_token.get_secret_value().strip()
            self.credentials = TokenCredentials(self.transport, self._personal_token)

    def at(self, repository: Repository, *, is_background: bool = False) -> "Remote":
        """Returns a repository's client. Polls, sweeps and routine reconciles set `is_background`, and are budgeted."""
        return Remote(self, repository, is_background=is_background)

    def installations(self) -> list[Installation]:
        if not isinstance(app := self.credentials, AppCredentials):
            return [Installation()] if self.can_list else []
        active = (each for each in self._listed("/app/installations", app.app_token()) if not each.get("suspended_at"))
        return [Installation(each["id"], (each.get("account") or {}).get("login")) for each in active]

    def repositories_of(
        self, installation: Installation, tokens: dict[int, TokenManager] | None = None
    ) -> list[Repository]:
        """Lists an installation's writable repositories. `tokens` saves the listing token for a retry."""
        if isinstance(app := self.credentials, AppCredentials) and installation.id is not None:
            # A new token, since GitHub does not promise that an older one sees a repository that was added since.
            manager = ({} if tokens is None else tokens).setdefault(
                installation.id, app.listing_manager(installation.id)
            )
            listed = manager.use(lambda token: [*self._listed("/installation/repositories", token, "repositories")])
        else:
            listed = [each for each in self._listed("/user/repos", self._personal_token) if each["permissions"]["push"]]
        return [repository_from(each, installation.id) for each in listed if not each.get("archived")]

    def _listed(self, path: str, token: str, key: str | None = None) -> Iterator[Any]:
        return pages(lambda query: self.transport.send("GET", path, token, query=query), key)


class Remote:
    """The client for one repository. A path without a leading slash is relative to `/repos/OWNER/NAME/`."""

    def __init__(self, github: GitHub, repository: Repository, *, is_background: bool = False) -> None:
        self._github = github
        self._is_background = is_background
        self.repository = repository
        self.credentials = github.credentials

    def get(self, path: str, query: dict[str, Any] | None = None, etag: str = "") -> Response:
        return self._send("GET", path, query=query, etag=etag)

    def listed(self, path: str, key: str | None = None, **filters: Any) -> Iterator[Any]:
        return pages(lambda query: self._send("GET", path, query=query | filters), key)

    def graphql(self, operation: str, variables: Mapping[str, Any]) -> Response:
        return self._authorised(lambda token: self._github.transport.graphql(token, operation, variables))

    def write(self, verb: str, path: str, body: Any, *, guard: Callable[[], None]) -> Response:
        """Sends a throttled write. `guard` runs just before sending, after any wait, and raises to cancel it."""
        with self._write_slot(is_new_comment=verb == "POST" and path.endswith("/comments")):
            guard()
            return self._send(verb, path, body)

    def mutate(self, operation: str, variables: Mapping[str, Any], *, guard: Callable[[], None]) -> Response:
        with self._write_slot(is_new_comment=False):
            guard()
            return self.graphql(operation, variables)

    def _write_slot(self, *, is_new_comment: bool) -> AbstractContextManager[None]:
        return self._github.write_throttles[self.repository.installation_id].slot(is_new_comment, self._is_background)

    def _send(
        self, verb: str, path: str, body: Any = None, query: dict[str, Any] | None = None, etag: str = ""
    ) -> Response:
        full_path = path if path.startswith("/") else f"/repos/{self.repository.full_name}/{path}"
        return self._authorised(lambda token: self._github.transport.send(verb, full_path, token, body, query, etag))

    def _authorised(self, send: Callable[[str], Response]) -> Response:
        response = self.credentials.use_token(self.repository, send)
        if self._is_background:
            self._github.background_budget.note(self.repository.installation_id, response)
        return response


def pages(fetch: Callable[[dict[str, Any]], Response], key: str | None) -> Iterator[Any]:
    for page in itertools.count(1):
        response = fetch({"per_page": 100, "page": page})
        yield from response.data[key] if key else response.data
        if not response.has_next_page:
            return
