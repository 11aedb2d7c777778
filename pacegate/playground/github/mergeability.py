"""The delay before GitHub knows whether a pull request can merge. Until then, the API refuses to merge or enqueue it.

The button on the page waits out the delay, so only API callers see these errors.
"""

from dataclasses import dataclass
from datetime import datetime

from pacegate.playground.github.operations import RepositoryOperations
from pacegate.playground.github.state import Pull, Refusal, Repository

NOT_MERGEABLE = "Pull Request is not mergeable"
IN_PROGRESS = "Merge already in progress"
BASE_MODIFIED = "Base branch was modified. Review and try the merge again."


@dataclass(frozen=True)
class Mergeability(RepositoryOperations):
    pull: Pull

    @property
    def is_unknown(self) -> bool:
        """Whether GitHub is still computing mergeability, as it does after each move of the head or the base."""
        pull, home = self.pull, self.hub.named(self.pull.head_repository) or self.repository
        moves = (_moved_at(self.repository, pull.base_ref), _moved_at(home, pull.head_ref), pull.created_at)
        return pull.is_open and any(map(self._is_recent, moves))

    def check_merge(self) -> None:
        if self.is_unknown:
            raise Refusal(405, self.hub.roughness.chance.choice((NOT_MERGEABLE, IN_PROGRESS, BASE_MODIFIED)))
        required = [name for rules in self.repository.rules_for(self.pull.base_ref) for name in rules.checks]
        if name := self._just_written(required):
            raise Refusal(405, f'Required status check "{name}" is expected.')

    def check_enqueue(self) -> None:
        if self.is_unknown:
            unfinished = "Pull request mergeability check has not yet completed"
            raise Refusal(422, f"{unfinished} and Pull request not in mergeable state")
        queue = self.repository.queues.get(self.pull.base_ref)
        if name := self._just_written(list(queue.required) if queue else []):
            raise Refusal(422, f'Pull request Required status check "{name}" is expected.')

    def _just_written(self, names: list[str]) -> str | None:
        statuses = self.repository.latest_statuses(self.pull.head_sha)
        return next((name for name in names if name in statuses and self._is_recent(statuses[name].created_at)), None)

    def _is_recent(self, moment: datetime | None) -> bool:
        lag = self.hub.roughness.mergeability_lag
        return bool(lag and moment and self.hub.now() < moment + lag)


def _moved_at(repository: Repository, branch: str) -> datetime | None:
    return next((each.at for each in reversed(repository.activity) if each.branch == branch), None)
