"""Creates a GitHub App by the manifest flow: builds the form for the browser, and exchanges the code for secrets."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

import requests

from pacegate_bot.github.errors import Refused, Unavailable
from pacegate_bot.github.transport import API_VERSION
from pacegate_bot.model.permissions import Permission, events_of, needed
from pacegate_bot.settings.service import site_of

LONGEST_NAME = 34

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION, "User-Agent": "pacegate"}


@dataclass(frozen=True)
class AppPlan:
    """The settings of the App to be created."""

    api_url: str
    owner: str
    is_organization: bool
    name: str
    public_url: str | None
    polls: bool
    merges: bool
    is_public: bool = False  # anyone may sign in with it, and install it

    @property
    def permissions(self) -> tuple[Permission, ...]:
        return needed(for_organization=self.is_organization, merges=self.merges)

    @property
    def webhook_url(self) -> str | None:
        return None if self.polls else f"{self.public_url}/webhook"

    def form_url(self, state: str) -> str:
        pages = settings_url(self.api_url, self.owner, is_organization=self.is_organization)
        return f"{pages}/apps/new?{urlencode({'state': state})}"

    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = {
            "name": self.name,
            "description": "Review by OWNERS files, CI on our own machines, and a performance gate.",
            "url": self.public_url or f"{site_of(self.api_url)}/{self.owner}",
            "public": self.is_public,
            "default_permissions": {each.name: each.level for each in self.permissions},
        }
        if self.public_url:
            manifest["callback_urls"] = [f"{self.public_url}/auth/callback"]
        if self.webhook_url:  # GitHub refuses events without a webhook, and even an inactive one without an address
            manifest |= {"hook_attributes": {"url": self.webhook_url}, "default_events": events_of(self.permissions)}
        return manifest


@dataclass(frozen=True)
class NewApp:
    id: int
    slug: str
    owner: str
    page: str
    client_id: str
    client_secret: str = field(repr=False)
    private_key: str = field(repr=False)
    webhook_secret: str | None = field(repr=False)


def settings_url(api_url: str, owner: str, *, is_organization: bool) -> str:
    return f"{site_of(api_url)}{f'/organizations/{owner}' if is_organization else ''}/settings"


def install_url(app_page: str) -> str:
    return f"{app_page}/installations/new"


def convert(api_url: str, code: str, token: str | None = None) -> NewApp:
    """Exchanges a code, valid once and for an hour, for the App. `token` is sent only if the server demands one."""
    url = f"{api_url}/app-manifests/{quote(code, safe='')}/conversions"

    def post(extra: dict[str, str]) -> requests.Response:
        try:  # `auth` stops requests from sending credentials from ~/.netrc
            return requests.post(url, headers=_HEADERS | extra, auth=lambda request: request, timeout=30)
        except requests.exceptions.SSLError:
            advice = "for a private certificate authority, set REQUESTS_CA_BUNDLE and finish with --code"
            raise Unavailable(f"{api_url} has no certificate that this machine trusts; {advice}") from None
        except requests.RequestException as error:
            raise Unavailable(f"{api_url} did not answer ({type(error).__name__})") from None

    response = post({})
    if response.status_code in (401, 403) and token:
        response = post({"Authorization": f"Bearer {token}"})
    if response.status_code in (401, 403):
        advice = (
            "If this persists, finish with --code, and a personal token in PACEGATE_GITHUB_TOKEN for that one command"
        )
        raise Refused(response.status_code, f"{api_url} refused the request. {advice}")
    if response.status_code in (404, 422):
        raise Refused(response.status_code, "GitHub does not know this code; it was used, or is over an hour old")
    try:
        app = response.json()
        secrets = app["client_secret"], app["pem"], app["webhook_secret"]
        return NewApp(app["id"], app["slug"], app["owner"]["login"], app["html_url"], app["client_id"], *secrets)
    except (KeyError, TypeError, ValueError):
        raise Unavailable(f"{api_url} answered with HTTP {response.status_code}, and no App") from None
