"""The ways in which a request to GitHub fails, by what the caller should do next."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from pacegate_bot.model.retries import is_transient

Answer = TypeVar("Answer")

_NO_MORE_COMMENTS = ("issue is locked", "Commenting is disabled")  # the latter from 2,500 comments on


class GitHubError(Exception):
    pass


class Unavailable(GitHubError):
    """No usable answer. A write may or may not have happened, so read before writing again."""


class QueryFailed(Unavailable):
    """GraphQL answered, with errors."""


class RateLimited(GitHubError):
    """GitHub wants no request from this installation before `until`."""

    def __init__(self, until: datetime | None) -> None:
        super().__init__("GitHub's rate limit was reached")
        self.until = until  # None where GitHub does not say


class Throttled(GitHubError):
    """Our own budget for writes is spent until `until`. Nothing was sent."""

    def __init__(self, until: datetime) -> None:
        super().__init__(f"writes are paced until {until:%H:%M:%S} UTC")
        self.until = until


class Refused(GitHubError):
    """GitHub answered with a 4xx. A write may have happened all the same, or be accepted later: see `model.retries`."""

    def __init__(self, status: int, reason: str, request: str = "") -> None:
        super().__init__(f"{request}{': ' if request else ''}{reason} (HTTP {status})")
        self.status = status
        self.reason = reason

    @property
    def is_missing(self) -> bool:
        return self.status in (404, 410)

    @property
    def is_not_offered(self) -> bool:
        """By this server, or on this plan."""
        return self.is_missing or self.reason.startswith("Upgrade to")

    @property
    def takes_no_comments(self) -> bool:
        """An App cannot comment in a locked conversation, whatever its permissions."""
        return self.status == 403 and any(words in self.reason for words in _NO_MORE_COMMENTS)

    @property
    def may_be_lag(self) -> bool:
        """For a moment, GitHub's servers can disagree on whether something new exists."""
        return self.status == 404 or is_transient(self.reason)

    @property
    def is_final(self) -> bool:
        """Whether nothing that a person grants would change it, as a missing permission can be granted."""
        return self.is_missing or self.status == 422 or self.takes_no_comments


def unless_missing(ask: Callable[[], Answer]) -> Answer | None:
    try:
        return ask()
    except Refused as refusal:
        if refusal.is_missing:
            return None
        raise
