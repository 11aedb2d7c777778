"""Read-only requests about the App's and its repositories' setup, for `pacegate doctor`."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from pacegate_bot.github.auth import AppCredentials
from pacegate_bot.github.client import GitHub, Remote, pages
from pacegate_bot.github.errors import Refused, unless_missing
from pacegate_bot.github.lookups import remote_file
from pacegate_bot.github.payloads import repository_from
from pacegate_bot.github.protection import required_check
from pacegate_bot.github.transport import Response
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.protection import RequiredCheck


@dataclass(frozen=True)
class App:
    id: int
    slug: str
    owner: str
    owned_by_organization: bool
    page: str
    client_id: str | None
    permissions: Mapping[str, str]
    events: tuple[str, ...]


@dataclass(frozen=True)
class InstallationInfo:
    id: int
    account: str
    is_organization: bool
    page: str
    permissions: Mapping[str, str]
    is_suspended: bool


@dataclass(frozen=True)
class WebhookConfig:
    url: str
    has_secret: bool


@dataclass(frozen=True)
class PastDelivery:
    event: str
    at: datetime
    code: int
    outcome: str

    @property
    def arrived(self) -> bool:
        return 200 <= self.code < 300


@dataclass(frozen=True)
class RepositoryInfo:
    repository: Repository
    default_branch: str
    may_push: bool  # for a personal token only; an App has its installation's permissions


class GitHubDiagnostics:
    def __init__(self, github: GitHub, token: str | None) -> None:
        self._github = github
        self._token = token

    def _get(self, path: str, installation: int | None = None, **query: Any) -> Response:
        def send(token: str) -> Response:
            return self._github.transport.send("GET", path, token, query=query)

        if not isinstance(app := self._github.credentials, AppCredentials):
            return send(self._token or "")
        return app.token_manager(installation).use(send) if installation else send(app.app_token())

    def _listed(self, path: str, installation: int | None = None, key: str | None = None) -> Iterator[Any]:
        return pages(lambda query: self._get(path, installation, **query), key)

    def app(self) -> App:
        app = self._get("/app").data
        owner = _name(app["owner"]), app["owner"].get("type") == "Organization"
        rights = app["permissions"], tuple(app["events"])
        return App(app["id"], app["slug"], *owner, app["html_url"], app.get("client_id"), *rights)

    def user(self) -> tuple[str, set[str] | None]:
        """Returns the token's login and scopes. The scopes are None for a fine-grained token, which hides them."""
        response = self._get("/user")
        scopes = response.headers.get("x-oauth-scopes")
        return response.data["login"], None if scopes is None else {each.strip() for each in scopes.split(",")}

    def installations(self) -> list[InstallationInfo]:
        return [
            InstallationInfo(
                each["id"],
                _name(each["account"]),
                each["account"].get("type") == "Organization",
                each["html_url"],
                each["permissions"],
                bool(each.get("suspended_at")),
            )
            for each in self._listed("/app/installations")
        ]

    def webhook(self) -> WebhookConfig | None:
        config = unless_missing(lambda: self._get("/app/hook/config").data) or {}
        return WebhookConfig(config["url"], bool(config.get("secret"))) if config.get("url") else None

    def deliveries(self) -> list[PastDelivery]:
        """Returns the last 100 webhook deliveries, newest first."""
        listed = self._get("/app/hook/deliveries", per_page=100).data
        return [
            PastDelivery(
                each["event"], datetime.fromisoformat(each["delivered_at"]), each["status_code"], each["status"]
            )
            for each in listed
        ]

    def repositories(self, installation: InstallationInfo) -> list[RepositoryInfo]:
        listed = self._listed("/installation/repositories", installation.id, "repositories")
        return [_repository_info(each, installation.id) for each in listed if not each.get("archived")]

    def repository(self, full_name: str) -> RepositoryInfo:
        return _repository_info(self._get(f"/repos/{full_name}").data, None)


def _name(account: Mapping[str, Any]) -> str:
    return str(account.get("login") or account["slug"])  # an enterprise has a slug but no login


def _repository_info(payload: Mapping[str, Any], installation: int | None) -> RepositoryInfo:
    may_push = bool(payload.get("permissions", {}).get("push"))
    return RepositoryInfo(repository_from(payload, installation), payload["default_branch"], may_push)


def read_files(remote: Remote, paths: Iterable[str]) -> dict[str, bytes]:
    """Reads those of `paths` that exist on the default branch, through the API and without a clone."""
    found = {path: remote_file(remote, f"contents/{path}") for path in paths}
    readable = {path: file for path, file in found.items() if file and file["encoding"] == "base64"}
    return {path: base64.b64decode(file["content"]) for path, file in readable.items()}


def read_labels(remote: Remote) -> list[str]:
    return [each["name"] for each in remote.listed("labels")]


def read_required_checks(remote: Remote, branch: str) -> list[RequiredCheck]:
    """Reads the checks that classic protection and rulesets require. This needs no Administration permission."""
    path = quote(branch, safe="")
    classic = remote.get(f"branches/{path}").data["protection"].get("required_status_checks") or {}
    listed = [] if classic.get("enforcement_level") == "off" else list(classic.get("checks", ()))
    try:
        for rule in remote.listed(f"rules/branches/{path}"):
            listed += rule.get("parameters", {}).get("required_status_checks", ())
    except Refused as refusal:
        if not refusal.is_not_offered:
            raise
    return list(map(required_check, listed))
