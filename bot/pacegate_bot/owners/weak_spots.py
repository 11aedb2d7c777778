"""Audits a whole repository for unowned paths, unknown names, and paths that depend on one approver."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from pacegate_bot.model.facts import Access, Roster
from pacegate_bot.model.problems import Problem
from pacegate_bot.owners import audit
from pacegate_bot.owners.areas import Coverage
from pacegate_bot.owners.files import OWNERS, is_team
from pacegate_bot.owners.tree import OwnersTree
from pacegate_bot.settings.schema import nearest
from pacegate_runner.figures import counted

# Offline, an undefined alias looks like a login, so it is recognised by a name that is typical of groups.
_LIKE_A_GROUP = re.compile(
    r"^(sig|wg|team|committee)[-_]|(^|[-_])(approvers?|reviewers?|maintainers?|leads|owners|admins|chairs|team)($|[-_])"
)

Finding = tuple[str, Problem]


def find_weak_spots(tree: OwnersTree, paths: Sequence[str], collaborators: Collection[str] | None) -> list[Finding]:
    roster = None
    if collaborators is not None:
        # A team's members are not known here, so it stands for one person who has access.
        teams = {name: frozenset([name]) for name, *_ in audit.names_listed(tree) if is_team(name)}
        roster = Roster(dict.fromkeys([*collaborators, *teams], Access.READ), teams)
    return [
        *(("error", each) for each in audit.errors(tree)),
        *sorted(_too_few_owners(tree, paths, roster), key=lambda each: (each[0] != "unowned", each[1])),
        *sorted(_unknown_names(tree, roster)),
        *(("warning", each) for each in audit.warnings(tree)),
    ]


def _unknown_names(tree: OwnersTree, roster: Roster | None) -> Iterator[Finding]:
    for name, path, line in set(audit.names_listed(tree)):
        if is_team(name) or name in tree.aliases or (roster and name in roster.access):
            continue
        meant = nearest(name, tree.aliases, cutoff=0.85)
        if tree.has_owners_files and (meant or _LIKE_A_GROUP.search(name)):
            hint = f"; did you mean '{meant}'?" if meant else ""
            yield "undefined alias", Problem(path, line, f"'{name}' is not an alias, so it is read as a login{hint}")
        elif roster and tree.config.need_access:
            yield "no access", Problem(path, line, f"'{name}' is neither an alias nor a collaborator")


def _too_few_owners(tree: OwnersTree, paths: Sequence[str], roster: Roster | None) -> Iterator[Finding]:
    groups: dict[tuple[str, str, frozenset[str]], list[str]] = defaultdict(list)
    for area in Coverage(tree, paths, roster).areas():
        ownership = area.ownership
        if ownership.broken_by or not ownership.needed or any(map(is_team, ownership.people)):
            continue
        if not ownership.people:
            groups["unowned", next(iter(tree.files)) if tree.codeowners else OWNERS, ownership.people] += area.paths
        elif len(ownership.people) <= ownership.needed:
            groups["single point of failure", str(ownership.source), ownership.people] += area.paths
    for (kind, source, people), found in groups.items():
        whom = f"cannot be approved without {' and '.join(sorted(people))}" if people else "without an approver"
        yield kind, Problem(source, 1, f"{counted(len(found), 'file')} {whom}: {_abbreviate(found, paths)}")


def _abbreviate(found: Sequence[str], everything: Sequence[str]) -> str:
    """List the paths, writing a folder in place of its files if all of them are included."""
    mixed = {folder for path in set(everything).difference(found) for folder in _folders(path)}
    names = sorted({next((folder for folder in _folders(path) if folder not in mixed), path) for path in found})
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")


def _folders(path: str) -> Iterator[str]:
    return (path[: slash.end()] for slash in re.finditer("/", path))
