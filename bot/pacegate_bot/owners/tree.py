"""Loads all of a commit's ownership files, and finds those that apply to a path.

A path's lineage is the chain of OWNERS files from its directory up to the root, each narrowed to the filters that
match. A file that cannot be read fails closed: nobody can approve what depends on it, except the fix to that file.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.owners.codeowners import CODEOWNERS_PATHS, CodeOwners, parse_codeowners
from pacegate_bot.owners.files import (
    ALIASES,
    OWNERS,
    PEOPLE,
    Listed,
    OwnersEntry,
    OwnersFile,
    is_owners_file,
    is_team,
    parse_aliases,
    parse_owners,
)
from pacegate_bot.settings.config import CONFIG_PATHS, INHERITED
from pacegate_bot.settings.review import OwnersConfig
from pacegate_runner import regex

INHERITED_ALIASES = INHERITED + ALIASES

_PARSED_PER_BYTE = 10
_IS_A_LINK = "this is a symbolic link, which is not followed; put the file itself here"


def defines_owners(path: str) -> bool:
    return path == ALIASES or path in CODEOWNERS_PATHS or is_owners_file(path)


def is_policy_file(path: str) -> bool:
    return path in CONFIG_PATHS or defines_owners(path)


@dataclass(frozen=True)
class OwnersRule:
    """The entries of one file that match a path."""

    file: OwnersFile
    entries: tuple[OwnersEntry, ...]
    auto_approves: bool = False  # auto_approve_unowned_subfolders applies, unless a nearer file lists approvers


@dataclass(frozen=True)
class Lineage:
    """The chain of OWNERS files that apply to a path."""

    rules: tuple[OwnersRule, ...] = ()  # nearest first
    broken_by: str | None = None  # the next file up, if it cannot be read
    is_policy: bool = False


@dataclass(frozen=True)
class Alias:
    source: str
    members: Listed


class OwnersTree:
    """The parsed OWNERS files and aliases of one commit, or its CODEOWNERS if it has no OWNERS file."""

    def __init__(
        self, contents: Mapping[str, bytes], config: OwnersConfig | None = None, links: Collection[str] = ()
    ) -> None:
        """`contents` maps each path to its bytes, and `links` lists the paths that are symbolic links."""
        self.config = config or OwnersConfig()
        self.size = _PARSED_PER_BYTE * sum(map(len, contents.values()))  # an estimate, for caches
        self.files: dict[str, OwnersFile] = {}
        self.aliases: dict[str, Alias] = {}
        self.alias_warnings: list[Problem] = []
        self.broken: dict[str, tuple[Problem, ...]] = {}
        self.codeowners: CodeOwners | None = None
        ignored = [regex.compiled(each) for each in self.config.ignored_directories]
        paths = [
            path
            for path in filter(is_owners_file, contents)
            if not any(each.search(folder) for folder in _folders_above(path) if folder for each in ignored)
        ]
        self.has_owners_files = bool(paths)
        aliases = [path for path in (INHERITED_ALIASES, ALIASES) if path in contents]  # the repository's own win
        for path in [*aliases, *paths] if paths else [path for path in CODEOWNERS_PATHS if path in contents][:1]:
            if path in links:  # skipping it would hand its files to the owners above, or to any writer
                self.broken[path] = (Problem(path, 1, _IS_A_LINK),)
                continue
            try:
                self._read(path, contents[path])
            except InvalidFile as error:
                self.broken[path] = error.problems

    def _read(self, path: str, content: bytes) -> None:
        if path in (ALIASES, INHERITED_ALIASES):
            groups, warnings = parse_aliases(path, content)
            self.aliases |= {name: Alias(path, members) for name, members in groups.items()}
            self.alias_warnings += warnings
        elif path in CODEOWNERS_PATHS:
            self.codeowners = parse_codeowners(path, content)
            self.files[path] = self.codeowners.file
        else:
            self.files[path] = parse_owners(path, content)

    def expanded(self, name: str) -> Iterable[str]:
        """Expand an alias by one level. An alias inside an alias is read as a login."""
        return self.aliases[name].members if name in self.aliases else (name,)

    @cached_property
    def teams(self) -> set[str]:
        return set(filter(is_team, self.names_in(entry for file in self.files.values() for entry in file.entries)))

    def names_in(self, entries: Iterable[OwnersEntry]) -> set[str]:
        """Return the logins and teams that these entries list, with aliases expanded."""
        names = {name for entry in entries for role in PEOPLE for name in entry.names[role]}
        return {member for name in names for member in self.expanded(name)}

    def lineages(self, paths: Iterable[str]) -> dict[Lineage, list[str]]:
        """Group paths by lineage. Paths with the same nearest file and the same matching filters are traced once."""
        grouped: dict[Lineage, list[str]] = defaultdict(list)
        known: dict[Hashable, list[str]] = {}
        nearest_to, filters_above = cache(self._nearest_owned), cache(self._filters_above)
        for path in paths:
            if self.codeowners or self._needs_own_lineage(path):
                grouped[self.lineage(path)].append(path)
                continue
            nearest = nearest_to(folder := path.rpartition("/")[0])
            matches = (bool(each.search(path[start:].encode())) for each, start in filters_above(nearest))
            if (key := (nearest, nearest == folder, *matches)) not in known:
                known[key] = grouped[self.lineage(path)]
            known[key].append(path)
        return grouped

    def lineage(self, path: str) -> Lineage:
        is_policy = is_policy_file(path)
        # If one of these is broken, no path's owners are certain: any name may be an alias, any line the last match.
        for everywhere in (ALIASES, INHERITED_ALIASES, *CODEOWNERS_PATHS):
            if everywhere in self.broken:
                return Lineage(broken_by=None if path in self.broken else everywhere, is_policy=is_policy)
        if self.codeowners:
            # A new ownership file would replace CODEOWNERS, so it counts as an edit of CODEOWNERS.
            entry = self.codeowners.entry_for(self.codeowners.file.path if defines_owners(path) else path)
            return Lineage((OwnersRule(self.codeowners.file, (entry,)),) if entry else (), is_policy=is_policy)
        rules: list[OwnersRule] = []
        for source, relative in _owners_paths_above(path):
            # The fix to a broken file is approved by the owners above it.
            if source in self.broken and path not in self.broken:
                return Lineage(tuple(rules), source, is_policy)
            if file := self.files.get(source):
                entries = (each for each in file.entries if not each.matcher or each.matcher.search(relative.encode()))
                rules.append(OwnersRule(file, tuple(entries), file.auto_approves_subfolders and "/" in relative))
        return Lineage(tuple(rules), is_policy=is_policy)

    def _needs_own_lineage(self, path: str) -> bool:
        return self._has_owners(path) or path.endswith((OWNERS, ALIASES, *CONFIG_PATHS))

    def _has_owners(self, folder: str) -> bool:
        return (path := f"{folder}/{OWNERS}") in self.files or path in self.broken

    def _nearest_owned(self, folder: str) -> str:
        return next(filter(self._has_owners, (folder, *_folders_above(folder))), "")

    def _filters_above(self, folder: str) -> list[tuple[Any, int]]:
        """Return each filter that applies in a folder, with the offset in a path at which its search starts."""
        starts = {f"{each}/{OWNERS}": len(each) + 1 for each in (folder, *_folders_above(folder)) if each} | {OWNERS: 0}
        files = (self.files[source] for source in starts if source in self.files)
        return [(entry.matcher, starts[file.path]) for file in files for entry in file.entries if entry.matcher]


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _owners_paths_above(path: str) -> Iterator[tuple[str, str]]:
    """Yield each OWNERS path that could apply to `path`, nearest first, with `path` relative to it."""
    yield f"{path}/{OWNERS}", "."  # a file that replaces a directory belongs to that directory's owners
    for folder in _folders_above(path):
        yield (f"{folder}/{OWNERS}", path[len(folder) + 1 :]) if folder else (OWNERS, path)
