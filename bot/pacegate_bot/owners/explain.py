"""Explains who owns a path and which line of which file says so, for `pacegate owners`."""

from collections.abc import Iterator
from dataclasses import dataclass

from pacegate_bot.model.facts import Access
from pacegate_bot.owners.files import Role
from pacegate_bot.owners.ownership import Ownership, Resolver
from pacegate_bot.owners.tree import Lineage, OwnersTree


@dataclass(frozen=True)
class Rights:
    lineage: Lineage
    by_role: dict[Role, Ownership]

    @property
    def broken_by(self) -> str | None:
        return self.by_role[Role.APPROVERS].broken_by

    def as_json(self) -> dict[str, object]:
        roles = Role.APPROVERS, Role.REVIEWERS, Role.LABELS
        names = {role.value: sorted(self.by_role[role].people) for role in roles}
        return {**names, "needs_approval": self.by_role[Role.APPROVERS].needed > 0}


def rights(tree: OwnersTree, path: str) -> Rights:
    lineage, resolver = tree.lineage(path), Resolver(tree)
    return Rights(lineage, {role: resolver.ownership(lineage, role) for role in Role})


def explanation(tree: OwnersTree, path: str, found: Rights) -> str:
    lines = [f"{path}: {_summary(found.by_role[Role.APPROVERS])}"]
    for role in Role if not found.broken_by else ():
        if rows := list(_sources(tree, found.lineage, role)):
            width = max(len(name) for name, _ in rows)
            lines += [f"  {role}", *(f"    {name:{width}}  {source}" for name, source in rows)]
    return "\n".join(lines)


def _summary(ownership: Ownership) -> str:
    if ownership.broken_by:
        return f"nobody can approve it, because {ownership.broken_by} cannot be read"
    if not ownership.needed:
        return "needs no approval (auto_approve_unowned_subfolders)"
    if not ownership.people:
        who = "an admin" if ownership.fallback_access is Access.ADMIN else "anyone with write access"
        return f"has no owner, so {who} approves"
    return "needs one approver" if ownership.needed == 1 else f"needs {ownership.needed} approvers (min_approvers)"


def _sources(tree: OwnersTree, lineage: Lineage, role: Role) -> Iterator[tuple[str, str]]:
    rules, is_closed = Resolver(tree).rules_that_count(lineage, role)
    for rule in rules:
        for entry in rule.entries:
            for name, line in entry.names[role].items():
                source = f"{rule.file.path}:{line}" + (f", for {entry.pattern}" if entry.pattern else "")
                if role is not Role.LABELS and (alias := tree.aliases.get(name)):
                    for member, member_line in alias.members.items():
                        yield member, f"{source}, as {name} ({alias.source}:{member_line})"
                else:
                    yield name, source
    if is_closed and len(rules) < len(lineage.rules):
        yield "", f"and none from above {rules[-1].file.path}, which sets no_parent_owners"
