"""Faults that a test can inject into the stand-in GitHub, and its rate limits."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeVar

from pacegate.playground.github.state import Refusal, Repository

HOURLY_LIMIT = 5000
COMMENTS_A_MINUTE = 80
QUERY_SECONDS_A_MINUTE = 60


@dataclass
class Fault:
    """An error response for requests whose `VERB /path` matches. With `after_acting`, they still take effect."""

    pattern: str
    status: int = 502
    body: Any = "Bad Gateway"
    headers: dict[str, str] = field(default_factory=dict)
    after_acting: bool = False
    times: int = 1


@dataclass
class Race:
    """An action that runs after a request whose `VERB /path` matches has arrived, and before it is handled."""

    pattern: str
    action: Callable[[], object]
    times: int = 1


Planned = TypeVar("Planned", Fault, Race)


def take(planned: list[Planned], request_line: str) -> Planned | None:
    """Return the first fault or race that matches the request, and use up one of its `times`."""
    found = next((each for each in planned if each.times and re.search(each.pattern, request_line)), None)
    if found:
        found.times -= 1
    return found


@dataclass
class Faults:
    planned: list[Fault] = field(default_factory=list)
    races: list[Race] = field(default_factory=list)
    stale: dict[int, Repository] = field(default_factory=dict)  # by id, earlier states for GraphQL to show
    stale_until: datetime | None = None  # when GraphQL catches up
    page_size: int = 100
    hourly_limit: int = HOURLY_LIMIT
    query_seconds_a_minute: float = QUERY_SECONDS_A_MINUTE
    lists_head_last: bool = True  # if not, a pull request's commit list lags behind its head
    reruns_hide_jobs: bool = True  # if not, a rerun's old results stay visible beside the new
    guarded_organizations: set[str] = field(default_factory=set)  # GraphQL answers FORBIDDEN for them as a fork's owner
    custom_roles: dict[str, str] = field(default_factory=dict)  # by login, a role built on the one they have
    reports_bypass: bool = True  # if not, `current_user_can_bypass` is omitted and `refUpdateRule` is null
    _used: Counter[tuple[str, str, int]] = field(default_factory=Counter)
    _queries: dict[str, list[tuple[datetime, float]]] = field(default_factory=lambda: defaultdict(list))

    def as_shown(self, repository: Repository, now: datetime) -> Repository:
        """Return the repository as GraphQL shows it, which may be stale."""
        has_caught_up = self.stale_until is not None and now > self.stale_until
        return repository if has_caught_up else self.stale.get(repository.id, repository)

    def spend(self, login: str, resource: str, now: datetime, cost: int = 1) -> dict[str, str]:
        """Count a request against the hourly limit, and return the rate-limit headers."""
        hour = int(now.timestamp()) // 3600
        self._used[login, resource, hour] += cost
        used = self._used[login, resource, hour]
        headers = {
            "X-RateLimit-Limit": str(self.hourly_limit),
            "X-RateLimit-Remaining": str(max(0, self.hourly_limit - used)),
            "X-RateLimit-Reset": str((hour + 1) * 3600),
            "X-RateLimit-Resource": resource,
        }
        if used > self.hourly_limit:
            raise Refusal(403, "API rate limit exceeded", headers)
        return headers

    def spend_on_query(self, login: str, now: datetime, seconds: float) -> None:
        """Count a query's CPU time, or reject it if the last minute's allowance is used up."""
        if not seconds:
            return
        recent = self._queries[login] = [each for each in self._queries[login] if each[0] > now - timedelta(minutes=1)]
        if sum(spent for _, spent in recent) >= self.query_seconds_a_minute:
            raise Refusal(403, "You have exceeded a secondary rate limit", {"Retry-After": "60"})
        recent.append((now, seconds))

    def spend_on_content(self, login: str, now: datetime) -> None:
        """Count a write that creates content, and reject it beyond the limit per minute."""
        minute = int(now.timestamp()) // 60
        self._used[login, "content", minute] += 1
        if self._used[login, "content", minute] > COMMENTS_A_MINUTE:
            raise Refusal(403, "You have exceeded a secondary rate limit", {"Retry-After": "60"})
