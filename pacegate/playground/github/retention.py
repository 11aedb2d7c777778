"""Removes statuses, checks and workflow runs once they are older than `check_retention`. No webhook is sent."""

from datetime import datetime

from pacegate.playground.github.hub import Hub
from pacegate.playground.github.state import Repository


class Retention:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._oldest: datetime | None = None  # the oldest kept time, so that most requests skip the search

    def enforce(self) -> None:
        if (retention := self._hub.roughness.check_retention) is None:
            return
        now = self._hub.now()
        if self._oldest is None or self._oldest <= now - retention:
            kept = (at for each in self._hub.repositories.values() for at in _expire(each, now - retention))
            self._oldest = min(kept, default=now)


def _expire(repository: Repository, until: datetime) -> list[datetime]:
    """Remove what is no newer than `until`, and return the times of the rest. Runs expire with their suite."""
    for statuses in repository.statuses.values():
        statuses[:] = [each for each in statuses if each.created_at > until]
    repository.check_suites = [each for each in repository.check_suites if each.updated_at > until]
    repository.check_runs = [each for each in repository.check_runs if each.suite.updated_at > until]
    written = [each.created_at for statuses in repository.statuses.values() for each in statuses]
    return written + [each.updated_at for each in repository.check_suites]
