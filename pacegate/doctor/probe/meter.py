"""A GitHub client for one repository that records the time and rate-limit cost of each GraphQL operation."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pacegate.doctor.probe.redaction import Redactor
from pacegate_bot.github.client import GitHub, Remote
from pacegate_bot.github.errors import QueryFailed, Unavailable
from pacegate_bot.github.transport import TIMED_OUT_AFTER, Response
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Repository

_RETRIES = 2


@dataclass(frozen=True)
class Sample:
    seconds: float
    points: int | None

    @property
    def has_timed_out(self) -> bool:
        """Whether GitHub timed out, even if a retry with smaller pages then succeeded."""
        return self.seconds >= TIMED_OUT_AFTER


def spent_between(earlier: Response | None, later: Response | None) -> int | None:
    """Return the rate-limit points spent between two responses, by anyone. None if the headers do not say."""
    if not (earlier and later and has_limit(earlier) and has_limit(later)):
        return None
    spent = int(earlier.headers["x-ratelimit-remaining"]) - int(later.headers["x-ratelimit-remaining"])
    is_same_hour = earlier.headers["x-ratelimit-reset"] == later.headers["x-ratelimit-reset"]
    return spent if is_same_hour and spent >= 0 else None


def has_limit(response: Response) -> bool:
    return all(response.headers.get(f"x-ratelimit-{name}", "").isdecimal() for name in ("remaining", "reset"))


class MeteredRemote(Remote):
    def __init__(self, github: GitHub, repository: Repository, clock: Clock, redactor: Redactor) -> None:
        super().__init__(github, repository)
        self.samples: dict[str, list[Sample]] = defaultdict(list)  # by operation
        self.last_answer: Response | None = None  # None after an operation that failed
        self._now = clock
        self._redactor = redactor

    def timeouts(self) -> Counter[str]:
        """Count the timeouts so far, by operation."""
        return Counter(name for name, samples in self.samples.items() for each in samples if each.has_timed_out)

    def get(self, path: str, query: dict[str, Any] | None = None, etag: str = "") -> Response:
        response = super().get(path, query, etag)
        self._redactor.learn(response.data)
        return response

    def graphql(self, operation: str, variables: Mapping[str, Any]) -> Response:
        """Retry after a timeout, as the service's next reconcile would. The probe's mutations are safe to repeat."""
        for _ in range(_RETRIES):
            try:
                return self._measured(operation, variables)
            except (QueryFailed, Unavailable):
                if not self.samples[operation][-1].has_timed_out:
                    raise
        return self._measured(operation, variables)

    def _measured(self, operation: str, variables: Mapping[str, Any]) -> Response:
        earlier, self.last_answer, start = self.last_answer, None, self._now()
        try:
            self.last_answer = response = super().graphql(operation, variables)
        finally:
            seconds = (self._now() - start).total_seconds()
            self.samples[operation].append(Sample(seconds, spent_between(earlier, self.last_answer)))
        self._redactor.learn(response.data)
        return response
