"""The App, its installations and tokens, and what each token may access."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pacegate.playground.github.state import Account, Repository, Vendor

CLASSIC_SCOPES = ("read:org", "repo", "workflow")

_EVENTS_BY_PERMISSION = {
    "actions": "workflow_run",
    "administration": "branch_protection_configuration branch_protection_rule repository_ruleset",
    "checks": "check_run check_suite",
    "contents": "push",
    "issues": "issue_comment issues",
    "members": "member membership organization team team_add",
    "merge_queues": "merge_group",
    "metadata": "public repository",
    "pull_requests": "pull_request pull_request_review pull_request_review_comment pull_request_review_thread",
    "statuses": "status",
}
# The events that an App can subscribe to, each with the permission that it requires.
EVENTS = {event: permission for permission, events in _EVENTS_BY_PERMISSION.items() for event in events.split()}


@dataclass
class Installation:
    id: int
    account: Account
    accepted: dict[str, str] | None = None  # its permissions, until it accepts the App's new ones
    suspended_at: datetime | None = None


@dataclass
class App:
    id: int
    account: Account
    public_key: str
    permissions: dict[str, str]
    installations: dict[Account, Installation] = field(default_factory=dict)
    repository_ids: set[int] = field(default_factory=set)  # each is in its owner's installation
    client_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    callback_urls: list[str] = field(default_factory=list)
    owner: Account | None = None
    events: Sequence[str] = tuple(EVENTS)
    is_public: bool = True  # if not, only its owner and the owner's members can sign in to it

    def installation_of(self, repository: Repository) -> Installation | None:
        return self.installations.get(repository.owner) if repository.id in self.repository_ids else None

    def granted(self, installation: Installation) -> dict[str, str]:
        return self.permissions if installation.accepted is None else installation.accepted

    def is_subscribed(self, event: str) -> bool:
        return event in self.events or event not in EVENTS  # other events need no subscription

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id}"

    @property
    def vendor(self) -> Vendor:
        return Vendor(self.id, self.account)


@dataclass(frozen=True)
class Token:
    """An access token. An installation's has permissions and an expiry time; a personal one has its user's rights."""

    account: Account
    permissions: dict[str, str] | None = None
    repository_ids: frozenset[int] = frozenset()
    expires_at: datetime | None = None
    installed_on: Account | None = None
    works_from: datetime | None = None  # a new installation or sign-in token is rejected until then
    scopes: tuple[str, ...] | None = None  # of a classic token
    is_fine_grained: bool = False

    @property
    def rate_limit_key(self) -> str:
        """The key for rate limits, which each installation has separately."""
        return f"{self.account.login} on {self.installed_on.login}" if self.installed_on else self.account.login

    def is_for(self, repository: Repository) -> bool:
        return repository.id in self.repository_ids and repository.owner == self.installed_on

    def permits(self, repository: Repository, permission: str, level: str) -> bool:
        if self.is_fine_grained:
            return permission != "checks" or (level == "read" and not repository.private)
        if self.permissions is None:
            return self.scopes is None or permission != "workflows" or "workflow" in self.scopes
        return self.is_for(repository) and self.permissions.get(permission) in (level, "write")
