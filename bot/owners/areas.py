"""Groups changed files by who may approve them, and suggests whom to ask."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from bot.model.facts import Access
from bot.owners.files import Role
from bot.owners.tree import Ownership, OwnersTree


@dataclass(frozen=True)
class Area:
    """Changed files that have the same owners."""

    ownership: Ownership
    paths: tuple[str, ...]

    def can_approve(self, login: str, access: Access) -> bool:
        if self.ownership.broken_by or access is Access.NONE:
            return False
        people = self.ownership.people
        return login in people if people else access is Access.ADMIN

    def approved_by(self, approvers: Mapping[str, Access]) -> list[str]:
        return sorted(login for login, access in approvers.items() if self.can_approve(login, access))


def areas_of(tree: OwnersTree, paths: Iterable[str], role: Role = Role.APPROVERS) -> list[Area]:
    grouped: dict[Ownership, list[str]] = defaultdict(list)
    for path in sorted(paths):
        grouped[tree.resolve(path, role)].append(path)
    return [Area(ownership, tuple(members)) for ownership, members in grouped.items()]


def suggest(areas: Iterable[Area], *, excluding: Collection[str], seed: int) -> list[str]:
    """A few people who together cover the areas: the widest cover first, then the nearest owner.

    Ties are broken by `seed`, so that one pull request keeps its suggestions and the load is spread over many.
    """
    uncovered = [area.ownership for area in areas if area.ownership.people.difference(excluding)]
    chosen = []
    while uncovered:
        distances: dict[str, list[int]] = defaultdict(list)
        for ownership in uncovered:
            for login in ownership.people.difference(excluding):
                distances[login].append(ownership.distance(login))
        *_, best = min((-len(near), sum(near), _lot(seed, login), login) for login, near in distances.items())
        chosen.append(best)
        uncovered = [ownership for ownership in uncovered if best not in ownership.people]
    return sorted(chosen)


def _lot(seed: int, login: str) -> bytes:
    return hashlib.sha256(f"{seed}:{login}".encode()).digest()
