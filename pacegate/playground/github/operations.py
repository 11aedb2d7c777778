"""The base class for the groups of operations on one repository, such as `Branches` and `Checks`."""

from dataclasses import dataclass

from pacegate.playground.github.bare import Bare
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.state import Repository


@dataclass(frozen=True)
class RepositoryOperations:
    hub: Hub
    repository: Repository

    @property
    def _bare(self) -> Bare:
        return self.hub.bares[self.repository.full_name]
