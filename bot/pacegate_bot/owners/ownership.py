"""Resolves who has a role for a path: expands aliases and teams, inherits, and drops people without access."""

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
    """Who has one role for a path, with a level for each OWNERS file that contributes."""

    levels: tuple[Level, ...] = ()  # nearest first
    absent: frozenset[str] = frozenset()  # listed, but without access, or a team that cannot be read
    broken_by: str | None = None  # a file that cannot be read, and that the answer depends on
    needed: int = 1  # approvers
    fallback_access: Access = Access.ADMIN  # the access needed to approve if nobody is listed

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
    """The people whom one OWNERS file lists for one role."""

    level: Level
    absent: frozenset[str]
    names_anyone: bool
    stops_inheritance: bool


class Resolver:
    """Turns a path's lineage into its ownership. Without a roster, all who are listed count and teams stay names."""

    def __init__(self, tree: OwnersTree, roster: Roster | None = None) -> None:
        self._tree = tree
        self._roster = roster
        self._listings: dict[tuple[OwnersRule, Role], _Listing] = {}

    def rules_that_count(self, lineage: Lineage, role: Role) -> tuple[list[OwnersRule], bool]:
        """Return the rules up to the first `no_parent_owners` with anyone listed so far, and whether there was one."""
        has_found = False
        for index, rule in enumerate(lineage.rules):
            has_found = has_found or self._listing(rule, role).stops_inheritance
            if rule.file.no_parent_owners and has_found:
                return list(lineage.rules[: index + 1]), True
        return list(lineage.rules), False

    def ownership(self, lineage: Lineage, role: Role) -> Ownership:
        rules, is_closed = self.rules_that_count(lineage, role)
        if lineage.broken_by and not is_closed:
            return Ownership(broken_by=lineage.broken_by)
        listings = [self._listing(rule, role) for rule in rules]
        levels = tuple(each.level for each in listings if each.level.people)
        absent = frozenset[str]().union(*(each.absent for each in listings))
        # As on GitHub, any writer can approve a file that CODEOWNERS does not cover.
        any_writer_approves = not self._tree.has_owners_files and not self._tree.broken and not absent
        needed = self._needed(lineage, rules, levels) if role is Role.APPROVERS else 1
        return Ownership(levels, absent, None, needed, Access.WRITE if any_writer_approves else Access.ADMIN)

    def _needed(self, lineage: Lineage, rules: list[OwnersRule], levels: tuple[Level, ...]) -> int:
        minimums = (max(each.min_approvers or 0 for each in rule.entries) for rule in rules if rule.entries)
        needed = next(filter(None, minimums), 1)
        if lineage.is_policy:  # never auto-approved, and an impossible minimum must not block its own fix
            return min(needed, len({login for level in levels for login in level.people}) or 1)
        # Go by who is listed, not who has access: an owner's loss of access must not auto-approve their folder.
        owning = (rule for rule in rules if self._listing(rule, Role.APPROVERS).names_anyone)
        nearest = next(owning, next((rule for rule in rules if rule.file.path == OWNERS), None))
        is_auto_approved = nearest and nearest.auto_approves and not any(_minimums_below(nearest, rules))
        return 0 if is_auto_approved else needed

    def _listing(self, rule: OwnersRule, role: Role) -> _Listing:
        if (rule, role) not in self._listings:
            names = {name for entry in rule.entries for name in entry.names[role]}
            if role is not Role.LABELS:
                names = {member for name in names for member in self._tree.expanded(name)}
            people, absent = self._split_by_access(names, role)
            # A team that cannot be read may have members, so the parents' owners do not replace it.
            stops = bool(people) or any(map(is_team, absent))
            self._listings[rule, role] = _Listing(Level(rule.file.path, people), absent, bool(names), stops)
        return self._listings[rule, role]

    def _split_by_access(self, names: Iterable[str], role: Role) -> tuple[frozenset[str], frozenset[str]]:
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


def _minimums_below(nearest: OwnersRule, rules: list[OwnersRule]) -> Iterator[int | None]:
    """Yield the `min_approvers` of the files below `nearest`. A subfolder that sets one is not unowned."""
    return (entry.min_approvers for rule in rules[: rules.index(nearest)] for entry in rule.entries)
