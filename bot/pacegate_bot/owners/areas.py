"""Groups changed files into areas that have the same owners, and counts the approvals that each still needs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pacegate_bot.model.facts import Access, Roster
from pacegate_bot.owners.files import Role
from pacegate_bot.owners.ownership import Ownership, Resolver
from pacegate_bot.owners.tree import OwnersTree


@dataclass(frozen=True)
class Area:
    """Changed files that have the same owners."""

    ownership: Ownership
    paths: tuple[str, ...]
    outdated: frozenset[str] = frozenset()  # owners who approved before the last edit of these policy files

    def can_approve(self, login: str, access: Access) -> bool:
        if self.ownership.broken_by:
            return False
        people = self.ownership.people
        return login in people if people else access >= self.ownership.fallback_access

    def approved_by(self, approvers: Mapping[str, Access]) -> list[str]:
        owners = (login for login, access in approvers.items() if self.can_approve(login, access))
        return sorted(login for login in owners if login not in self.outdated)

    def approvals_missing(self, approvers: Mapping[str, Access]) -> int:
        """Return how many more approvers the area needs."""
        return max(0, self.ownership.needed - len(self.approved_by(approvers)))


class Coverage:
    """The owners of a set of paths, grouped into areas for each role."""

    def __init__(self, tree: OwnersTree, paths: Iterable[str], roster: Roster | None = None) -> None:
        self._lineages = tree.lineages(paths)
        self._resolver = Resolver(tree, roster)
        self._areas: dict[Role, list[Area]] = {}

    def areas(self, role: Role = Role.APPROVERS) -> list[Area]:
        if role not in self._areas:
            grouped: dict[Ownership, list[str]] = defaultdict(list)
            for lineage, paths in self._lineages.items():
                grouped[self._resolver.ownership(lineage, role)] += paths
            self._areas[role] = [Area(ownership, tuple(sorted(paths))) for ownership, paths in grouped.items()]
        return self._areas[role]

    def everyone(self, role: Role) -> frozenset[str]:
        return frozenset().union(*(area.ownership.people for area in self.areas(role)))

    @cached_property
    def owners(self) -> frozenset[str]:
        return self.everyone(Role.APPROVERS) | self.everyone(Role.REVIEWERS)


def names_to_look_up(tree: OwnersTree, paths: Iterable[str]) -> set[str]:
    """Return the logins and teams that OWNERS lists for these paths, whose access must be looked up."""
    rules = (rule for lineage in tree.lineages(paths) for rule in lineage.rules)
    return tree.names_in({entry for rule in rules for entry in rule.entries})
