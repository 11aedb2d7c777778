"""Who owns a path, given all the OWNERS files of one commit."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bot.model.problems import InvalidFile, Problem
from bot.owners.files import ALIASES, OWNERS, OwnersFile, Role, is_owners_file, parse_aliases, parse_owners


@dataclass(frozen=True)
class Ownership:
    """The people with one role for one path."""

    levels: tuple[frozenset[str], ...] = ()  # nearest first
    source: str | None = None  # the nearest OWNERS file that names anyone
    broken_by: str | None = None  # a file that could not be read, and that the answer depends on

    @property
    def people(self) -> frozenset[str]:
        return frozenset().union(*self.levels)

    def distance(self, login: str) -> int:
        return next(index for index, level in enumerate(self.levels) if login in level)


class OwnersTree:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self.files: dict[str, OwnersFile] = {}
        self.aliases: dict[str, frozenset[str]] = {}
        self.broken: dict[str, tuple[Problem, ...]] = {}
        for path, content in contents.items():
            try:
                if path == ALIASES:
                    self.aliases = parse_aliases(content)
                elif is_owners_file(path):
                    self.files[path] = parse_owners(path, content)
            except InvalidFile as error:
                self.broken[path] = error.problems

    def resolve(self, path: str, role: Role = Role.APPROVERS) -> Ownership:
        if ALIASES in self.broken:
            # Any name might be an alias, so nobody's right is certain.
            return Ownership(broken_by=None if path == ALIASES else ALIASES)
        levels: list[frozenset[str]] = []
        source = None
        for owners_path, relative_path in _owners_paths_above(path):
            # A broken file is passed over for its own repair, which falls to the owners above it.
            if owners_path in self.broken and path not in self.broken:
                return Ownership(broken_by=owners_path)
            if (file := self.files.get(owners_path)) is None:
                continue
            if people := self._people(file, role, relative_path):
                levels.append(people)
                source = source or owners_path
            if file.no_parent_owners and levels:
                break
        return Ownership(tuple(levels), source)

    def _people(self, file: OwnersFile, role: Role, relative_path: str) -> frozenset[str]:
        names = (name for grant in file.grants if grant.applies_to(relative_path) for name in grant.names[role])
        return frozenset(person for name in names for person in self.aliases.get(name, (name,)))


def _owners_paths_above(path: str) -> Iterator[tuple[str, str]]:
    """Each place where an OWNERS file could govern `path`, nearest first, with the path as seen from there."""
    yield posixpath.join(path, OWNERS), "."  # a file that replaces a directory answers to that directory's owners
    directory = path
    while directory:
        directory = directory.rpartition("/")[0]
        yield posixpath.join(directory, OWNERS), path[len(directory) :].removeprefix("/")
