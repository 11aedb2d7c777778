"""Chooses the repository to import, and selects the entries of Prow's files that apply to it."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pacegate.prow.files import Files, NothingToImport
from pacegate.prow.node import Node
from pacegate_bot.settings.schema import nearest
from pacegate_bot.settings.yaml_loader import Document

_MAX_CHOICES = 30


@dataclass(frozen=True)
class Target:
    """What is being imported, in lower case: `org/repo`, an organisation, or "" for a lone .prow.yaml."""

    name: str

    @property
    def org(self) -> str:
        return self.name.partition("/")[0]

    @property
    def repo(self) -> str:
        return self.name.partition("/")[2]

    @property
    def is_org(self) -> bool:
        return bool(self.org) and not self.repo

    @property
    def scopes(self) -> list[str]:
        """The names under which its settings can appear, widest first."""
        return [self.org, self.name] if self.repo else [self.org]

    def is_in(self, names: Node) -> bool:
        return any(name.lower() in self.scopes for name in names.texts())

    def values_in(self, *mappings: Node) -> list[Node]:
        """Return its values in mappings that are keyed by `*`, organisation and repository, widest first."""
        return [each[scope] for scope in ("*", *self.scopes) for each in mappings if each[scope]]

    def entry_in(self, entries: list[Node]) -> Node:
        """Return the first entry whose `repos` names the repository, or else its owner. Prow does not merge them."""
        for scope in reversed(self.scopes):
            for entry in entries:
                if scope in map(str.lower, entry["repos"].texts()):
                    return entry
        return Node(Document(""))


def choose(files: Files, wanted: str | None) -> Target:
    named = sorted({name for name, _ in names_in(files)})
    if named and all(name.startswith("$") for name in named):
        raise NothingToImport(f"These files still have the placeholder {named[0].upper()}; fill in the name.")
    if wanted is not None:
        target = Target(wanted.strip().strip("/").lower())
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)?", target.name, re.ASCII):
            raise NothingToImport(f"--repo takes ORG/NAME or ORG, not {wanted!r}.")
        if named and set(named).isdisjoint(target.scopes):
            hint = f" Did you mean {match}?" if (match := nearest(target.name, named)) else ""
            raise NothingToImport(f"These files do not name {wanted}.{hint} {_choices(named)}")
        return target
    if not named:
        return Target("")
    if set(named) <= set(Target(named[-1]).scopes):
        return Target(named[-1])
    if (origin := origin_of(Path())) and not set(named).isdisjoint(origin.scopes):
        return origin
    raise NothingToImport(f"Choose a repository or an organisation with --repo. {_choices(named)}")


def names_in(files: Files) -> Iterator[tuple[str, Node]]:
    """Yield each mention of an organisation or a repository."""
    for key in ("plugins", "external_plugins", "presubmits", "postsubmits"):
        for section in files.sections(key):
            yield from ((each.key.lower(), each) for each in section.fields() if each.key)
    queries = [query for tide in files.sections("tide") for query in tide["queries"].entries()]
    entries = [entry for key in ("approve", "lgtm", "triggers") for entry in files.entries(key)]
    for names in [query["orgs"] for query in queries] + [each["repos"] for each in queries + entries]:
        yield from ((each.text().lower(), each) for each in names.entries() if each)


def origin_of(folder: Path) -> Target | None:
    done = subprocess.run(["git", "config", "--get", "remote.origin.url"], cwd=folder, capture_output=True)
    match = re.search(r"[:/]([\w.-]+/[\w.-]+?)(\.git)?/?$", done.stdout.decode(errors="replace").strip())
    return Target(match[1].lower()) if match else None


def _choices(named: Iterable[str]) -> str:
    names = sorted(named, key=lambda name: "/" in name)
    more = [f"and {len(names) - _MAX_CHOICES} more"] if len(names) > _MAX_CHOICES else []
    return "\n  ".join(["The files name:", *names[:_MAX_CHOICES], *more])
