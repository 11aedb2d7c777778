"""Parses OWNERS and OWNERS_ALIASES. Unknown keys are ignored, as other tools keep theirs in these files."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from bot.model.problems import InvalidFile, Problem
from bot.settings.document import Document, Place, read_document
from bot.settings.schema import nearest
from bot.settings.values import login
from runners import regex

OWNERS = "OWNERS"
ALIASES = "OWNERS_ALIASES"

_IGNORED_DIRECTORY = re.compile(r"(\.git|_output)(/|$)|vendor/.*/")


class Role(StrEnum):
    APPROVERS = "approvers"
    REVIEWERS = "reviewers"


@dataclass(frozen=True)
class Grant:
    """Names for the paths that match an RE2 pattern, or for every path."""

    names: Mapping[Role, frozenset[str]]
    pattern: Any = None

    def applies_to(self, relative_path: str) -> bool:
        return self.pattern is None or self.pattern.search(relative_path) is not None


@dataclass(frozen=True)
class OwnersFile:
    grants: tuple[Grant, ...] = ()
    no_parent_owners: bool = False
    warnings: tuple[Problem, ...] = ()


def is_owners_file(path: str) -> bool:
    """Vendored code brings other projects' OWNERS files, which grant nothing here."""
    directory, name = posixpath.split(path)
    return name == OWNERS and not _IGNORED_DIRECTORY.search(directory)


def parse_owners(path: str, content: bytes) -> OwnersFile:
    reader = _Reader(read_document(path, content))
    top = reader.keys((), reader.document.data)
    grants = [Grant(reader.roles(top))]
    filters_place, filters = top.get("filters", ((), None))
    if filters and any(top[key][1] for key in top.keys() & {*Role, "required_reviewers", "labels"}):
        reader.warn(filters_place, "'filters' is ignored beside a top-level list; move that list under \".*\"")
    elif filters:
        grants = [
            Grant(reader.roles(reader.keys((*filters_place, text), body)), reader.pattern(filters_place, text))
            for text, body in reader.mapping(filters_place, filters).items()
        ]
    options = reader.keys(*top.get("options", ((), None)))
    no_parent_owners = reader.flag(*options.get("no_parent_owners", ((), None)))
    reader.warn_of_typos(top, [*Role, "filters", "options"])
    reader.warn_of_typos(options, ["no_parent_owners"])
    reader.finish()
    return OwnersFile(tuple(grants), no_parent_owners, tuple(reader.warnings))


def parse_aliases(content: bytes) -> dict[str, frozenset[str]]:
    reader = _Reader(read_document(ALIASES, content))
    top = reader.keys((), reader.document.data)
    if top and "aliases" not in top:
        reader.fail(next(iter(top.values()))[0], "groups go under the key 'aliases'")
    place, groups = top.get("aliases", ((), None))
    aliases = {
        login(name): reader.names((*place, name), group) for name, group in reader.mapping(place, groups).items()
    }
    reader.finish()
    return aliases


_Keys = dict[str, tuple[Place, Any]]


@dataclass
class _Reader:
    document: Document
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def mapping(self, place: Place, value: Any) -> dict[str, Any]:
        if isinstance(value, dict):
            return value
        if value:
            self.fail(place, "expected keys with values, such as 'approvers: [ana, bo]'")
        return {}

    def keys(self, place: Place, value: Any) -> _Keys:
        return {key.lower(): ((*place, key), item) for key, item in self.mapping(place, value).items()}

    def roles(self, keys: _Keys) -> dict[Role, frozenset[str]]:
        return {role: self.names(*keys.get(role, ((), None))) for role in Role}

    def names(self, place: Place, value: Any) -> frozenset[str]:
        if isinstance(value, dict) and any(value.values()):
            self.fail(place, "expected a list of logins")
            return frozenset()
        names = set()
        for index, item in enumerate([value] if isinstance(value, str) else value or ()):
            if isinstance(item, str) and re.fullmatch(r"[\w./-]+(\[bot\])?", login(item), re.ASCII):
                names.add(login(item))
            elif item:
                found = f", found {item[:60]!r}" if isinstance(item, str) else ""
                self.fail((*place, index), f"expected one login or alias for each list item{found}")
        return frozenset(names)

    def pattern(self, place: Place, text: str) -> Any:
        try:
            return regex.compiled(text)
        except regex.BadExpression as reason:
            self.fail((*place, text), f"the filter {text!r} is not an RE2 regular expression ({reason})")
            return None

    def flag(self, place: Place, value: Any) -> bool:
        word = str(value or "false").lower()
        if word not in ("true", "yes", "on", "false", "no", "off"):
            self.fail(place, "expected true or false")
        return word in ("true", "yes", "on")

    def warn_of_typos(self, keys: _Keys, known: list[str]) -> None:
        for key, (place, _) in keys.items():
            match = nearest(key, known)
            if match and match != key and abs(len(match) - len(key)) <= 2:
                self.warn(place, f"'{key}' is ignored; did you mean '{match}'?")

    def warn(self, place: Place, message: str) -> None:
        self.warnings.append(self.document.problem(place, message))

    def fail(self, place: Place, message: str) -> None:
        self.problems.append(self.document.problem(place, message))

    def finish(self) -> None:
        if self.problems:
            raise InvalidFile(self.problems)
        self.warnings += self.document.repeated_keys
