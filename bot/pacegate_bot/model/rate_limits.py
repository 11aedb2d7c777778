"""GitHub's rate limit, as reported in the headers of each response."""

from dataclasses import dataclass
from datetime import datetime

NO_INSTALLATION = 0  # a person's token


@dataclass(frozen=True)
class RateLimit:
    installation_id: int
    resource: str  # core or graphql
    size: int
    remaining: int
    resets_at: datetime
    seen_at: datetime

    def left_at(self, now: datetime) -> int:
        return self.remaining if now < self.resets_at else self.size
