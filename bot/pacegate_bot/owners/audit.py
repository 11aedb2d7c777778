"""Lints a commit's OWNERS files: errors, warnings, and names that grant nothing."""

from collections.abc import Iterator

from pacegate_bot.model.facts import Roster
from pacegate_bot.model.labels import is_grant
from pacegate_bot.model.problems import Problem
from pacegate_bot.owners.areas import Coverage
from pacegate_bot.owners.files import OWNERS, PEOPLE, OwnersEntry, OwnersFile, Role, is_team
from pacegate_bot.owners.tree import OwnersTree


def errors(tree: OwnersTree) -> list[Problem]:
    found = [problem for problems in tree.broken.values() for problem in problems]
    for file, entry in _entries(tree):
        found += (
            Problem(file.path, line, f"'{label}' is set only by its command, so OWNERS cannot add it")
            for label, line in entry.names[Role.LABELS].items()
            if is_grant(label)
        )
    return sorted(found)


def warnings(tree: OwnersTree) -> list[Problem]:
    found = [warning for file in tree.files.values() for warning in file.warnings]
    found += tree.alias_warnings
    for alias in tree.aliases.values():
        found += (
            Problem(alias.source, line, f"'{name}' is read as a login here, because aliases do not nest")
            for name, line in alias.members.items()
            if name in tree.aliases and name not in tree.aliases[name].members
        )
    return sorted([*found, *_impossible_minimums(tree)])


def root_without_approvers(tree: OwnersTree) -> Problem | None:
    if not tree.has_owners_files or OWNERS in tree.broken:
        return None
    entries = tree.files[OWNERS].entries if OWNERS in tree.files else ()
    if any(any(map(tree.expanded, entry.names[Role.APPROVERS])) for entry in entries):
        return None
    return Problem(OWNERS, 1, "the root names no approver, which leaves its files to the repository's admins")


def names_listed(tree: OwnersTree) -> Iterator[tuple[str, str, int]]:
    """Yield each listed login or team, with its file and line."""
    for file, entry in _entries(tree):
        for role in PEOPLE:
            yield from ((name, file.path, line) for name, line in entry.names[role].items() if name not in tree.aliases)
    for alias in tree.aliases.values():
        yield from ((name, alias.source, line) for name, line in alias.members.items())


def names_that_do_not_count(tree: OwnersTree, roster: Roster) -> Iterator[Problem]:
    for name, path, line in names_listed(tree):
        if name in roster.unchecked:
            continue
        if is_team(name):
            if name not in roster.teams:
                yield Problem(path, line, f"the team '{name}' does not exist, or the bot may not see it")
        elif "@" in name:
            yield Problem(path, line, f"'{name}' does not count, as the bot cannot tell whose address it is")
        elif name not in roster.access and tree.config.need_access:
            yield Problem(
                path, line, f"'{name}' does not count: it is not an alias, and has no access to this repository"
            )


def _entries(tree: OwnersTree) -> Iterator[tuple[OwnersFile, OwnersEntry]]:
    return ((file, entry) for file in tree.files.values() for entry in file.entries)


def _impossible_minimums(tree: OwnersTree) -> Iterator[Problem]:
    for file in tree.files.values():
        minimums = [(each.min_approvers_line, each.min_approvers) for each in file.entries if each.min_approvers]
        if not minimums:
            continue
        own = {name for each in file.entries for name in each.names[Role.APPROVERS]}
        people = {member for name in own for member in tree.expanded(name)}
        people |= Coverage(tree, [file.path]).everyone(Role.APPROVERS)
        for line, minimum in minimums:
            if len(people) < minimum and not any(map(is_team, people)):
                yield Problem(file.path, line, f"min_approvers is {minimum}, but only {len(people)} can approve here")
