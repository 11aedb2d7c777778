"""Who holds a role for a path, once aliases and teams are expanded and those without access are left out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pacegate_bot.model.facts import Access, Roster
from pacegate_bot.owners.files import OWNERS, Role, is_team
from pacegate_bot.owners.tree import Lineage, OwnersRule, OwnersTree


@dataclass(frozen=True)
class Level:
    source: str
    people: frozenset[str]


@dataclass(frozen=True)
class Ownership:
    levels: tuple[Level, ...] = ()  # nearest first
    absent: frozenset[str] = frozenset()  # listed, but without access, or a team that cannot be read
    broken_by: str | None = None  # a file that cannot be read, and that the answer depends on
    needed: int = 1  # approvers
    stand_in: Access = Access.ADMIN  # who approves where nobody is named

    @cached_property
    def people(self) -> frozenset[str]:
        return frozenset().union(*(level.people for level in self.levels))

    @property
    def source(self) -> str | None:
        return self.levels[0].source if self.levels else None

    def distance(self, login: str) -> int:
        return next((index for index, level in enumerate(self.levels) if login in level.people), 0)


@dataclass(frozen=True)
class _Listing:
    """What one claim gives to one role."""

    level: Level
    absent: frozenset[str]
    names_anyone: bool
    stops_inheritance: bool


class Resolver:
    """Without a roster, everyone who is listed counts and a team stays a name."""

    def __init__(self, tree: OwnersTree, roster: Roster | None = None) -> None:
        self._tree = tree
        self._roster = roster
        self._listings: dict[tuple[OwnersRule, Role], _Listing] = {}

    def claims_that_count(self, lineage: Lineage, role: Role) -> tuple[list[OwnersRule], bool]:
        """Those up to a `no_parent_owners` at which someone has been found, and whether there was one."""
        has_found = False
        for index, claim in enumerate(lineage.claims):
            has_found = has_found or self._listing(claim, role).stops_inheritance
            if claim.file.no_parent_owners and has_found:
                return list(lineage.claims[: index + 1]), True
        return list(lineage.claims), False

    def ownership(self, lineage: Lineage, role: Role) -> Ownership:
        claims, is_closed = self.claims_that_count(lineage, role)
        if lineage.broken_by and not is_closed:
            return Ownership(broken_by=lineage.broken_by)
        listings = [self._listing(claim, role) for claim in claims]
        levels = tuple(each.level for each in listings if each.level.people)
        absent = frozenset[str]().union(*(each.absent for each in listings))
        # GitHub asks no more of a file that CODEOWNERS leaves out than of one in a repository without it.
        is_open = not self._tree.has_owners_files and not self._tree.broken and not absent
        needed = self._needed(lineage, claims, levels) if role is Role.APPROVERS else 1
        return Ownership(levels, absent, None, needed, Access.WRITE if is_open else Access.ADMIN)

    def _needed(self, lineage: Lineage, claims: list[OwnersRule], levels: tuple[Level, ...]) -> int:
        minimums = (max(each.min_approvers or 0 for each in claim.grants) for claim in claims if claim.grants)
        needed = next(filter(None, minimums), 1)
        if lineage.is_policy:  # never free, and a minimum that cannot be met must not stand in the way of its repair
            return min(needed, len({login for level in levels for login in level.people}) or 1)
        # By who is listed, not by who counts: an owner's loss of access must not set their folder free.
        owning = (claim for claim in claims if self._listing(claim, Role.APPROVERS).names_anyone)
        nearest = next(owning, next((claim for claim in claims if claim.file.path == OWNERS), None))
        is_free = nearest and nearest.frees_it and not any(_minimums_below(nearest, claims))
        return 0 if is_free else needed

    def _listing(self, claim: OwnersRule, role: Role) -> _Listing:
        if (claim, role) not in self._listings:
            names = {name for grant in claim.grants for name in grant.names[role]}
            if role is not Role.LABELS:
                names = {member for name in names for member in self._tree.expanded(name)}
            people, absent = self._sorted_out(names, role)
            # Nobody knows who is in a team that cannot be read, so the parents do not step in for it.
            stops = bool(people) or any(map(is_team, absent))
            self._listings[claim, role] = _Listing(Level(claim.file.path, people), absent, bool(names), stops)
        return self._listings[claim, role]

    def _sorted_out(self, names: Iterable[str], role: Role) -> tuple[frozenset[str], frozenset[str]]:
        if (roster := self._roster) is None or role is Role.LABELS:
            return frozenset(names), frozenset()

        def counts(login: str) -> bool:
            return login in roster.access or not (self._tree.config.need_access or "@" in login)

        people, absent = set[str](), set[str]()
        for name in names:
            if name in roster.teams:
                people.update([name] if role is Role.REQUIRED_REVIEWERS else filter(counts, roster.teams[name]))
            else:
                (people if counts(name) and not is_team(name) else absent).add(name)
        return frozenset(people), frozenset(absent)


def _minimums_below(nearest: OwnersRule, claims: list[OwnersRule]) -> Iterator[int | None]:
    """A subfolder that asks for a number of approvers is not unowned."""
    return (grant.min_approvers for claim in claims[: claims.index(nearest)] for grant in claim.grants)
