"""Parses OWNERS and OWNERS_ALIASES files. Unknown keys are ignored, because other tools keep their own in them."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.settings.patterns import Patterns
from pacegate_bot.settings.schema import nearest
from pacegate_bot.settings.values import is_true, login
from pacegate_bot.settings.yaml_loader import Document, Place, read_document

OWNERS = "OWNERS"
ALIASES = "OWNERS_ALIASES"

_IGNORED_DIRECTORY = re.compile(r"(\.git|_output)(/|$)|vendor/.*/")
_OTHER_TOOLS_KEYS = "emeritus", "security", "component", "subcomponent"
_EVERYTHING = ".*"
_MINIMUM = "min_approvers"
_NO_PARENTS, _AUTO_APPROVE = "no_parent_owners", "auto_approve_unowned_subfolders"

Listed = Mapping[str, int]  # each name with its line


class Role(StrEnum):
    APPROVERS = "approvers"
    REVIEWERS = "reviewers"
    REQUIRED_REVIEWERS = "required_reviewers"
    LABELS = "labels"  # not people, but inherited in the same way


PEOPLE = Role.APPROVERS, Role.REVIEWERS, Role.REQUIRED_REVIEWERS


@dataclass(frozen=True, eq=False)
class OwnersEntry:
    """The people and labels that a file lists for the paths matching one filter, or for every path."""

    names: Mapping[Role, Listed]
    pattern: str | None = None  # as written
    matcher: Any = None  # the filter, compiled by RE2 for bytes; None if it matches everything
    min_approvers: int | None = None
    min_approvers_line: int = 1


@dataclass(frozen=True, eq=False)
class OwnersFile:
    path: str
    entries: tuple[OwnersEntry, ...] = ()
    no_parent_owners: bool = False
    auto_approves_subfolders: bool = False
    warnings: tuple[Problem, ...] = ()


def is_owners_file(path: str) -> bool:
    """Whether the path is an OWNERS file that counts. Those in vendored code belong to other projects."""
    directory, name = posixpath.split(path)
    return name == OWNERS and not _IGNORED_DIRECTORY.search(directory)


def is_team(name: str) -> bool:
    return "/" in name


def parse_owners(path: str, content: bytes) -> OwnersFile:
    reader = _Reader(read_document(path, content))
    top = reader.keys((), reader.document.data)
    options = reader.keys(*top.get("options", _ABSENT))
    entries = [reader.entry({**top, **{key: options[key] for key in options.keys() & {_MINIMUM}}})]
    filters_place, filters = top.get("filters", _ABSENT)
    if filters and any(top[key][1] for key in top.keys() & set(Role)):
        reader.warn(filters_place, "'filters' is ignored beside a top-level list; move that list under \".*\"")
    elif filters:
        for text, body in reader.mapping(filters_place, filters).items():
            keys = reader.keys((*filters_place, text), body)
            reader.warn_of_others(keys, [*Role, _MINIMUM])
            entries.append(reader.entry(keys, text, reader.pattern(filters_place, text)))
    flags = [reader.flag(*options.get(key, _ABSENT)) for key in (_NO_PARENTS, _AUTO_APPROVE)]
    reader.warn_of_others(top, [*Role, _MINIMUM, "filters", "options"])
    reader.warn_of_others(options, [_NO_PARENTS, _AUTO_APPROVE, _MINIMUM])
    reader.finish()
    return OwnersFile(path, tuple(entries), flags[0], flags[1], tuple(reader.warnings))


def parse_aliases(path: str, content: bytes) -> tuple[dict[str, Listed], list[Problem]]:
    reader = _Reader(read_document(path, content))
    top = reader.keys((), reader.document.data)
    if top and "aliases" not in top:
        reader.fail(next(iter(top.values()))[0], "groups go under the key 'aliases'")
    place, groups = top.get("aliases", _ABSENT)
    aliases = {
        login(name): reader.names((*place, name), group) for name, group in reader.mapping(place, groups).items()
    }
    for key in top.keys() - {"aliases"}:
        reader.warn(top[key][0], f"'{key}' is ignored; indent it under 'aliases'")
    reader.finish()
    return aliases, reader.warnings


_Keys = dict[str, tuple[Place, Any]]
_ABSENT: tuple[Place, Any] = (), None


@dataclass
class _Reader:
    """Reads typed values from one YAML document, collecting errors and warnings with their lines."""

    document: Document
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    patterns: Patterns = field(default_factory=Patterns)

    def mapping(self, place: Place, value: Any) -> dict[str, Any]:
        if isinstance(value, dict):
            return value
        if value:
            self.fail(place, "expected keys with values, such as 'approvers: [ana, bo]'")
        return {}

    def keys(self, place: Place, value: Any) -> _Keys:
        keys: _Keys = {}
        for key, item in self.mapping(place, value).items():
            if earlier := keys.get(key.lower()):
                self.warn((*place, key), f"'{key}' is already set on line {self.line(earlier[0])}")
            keys[key.lower()] = (*place, key), item
        return keys

    def entry(self, keys: _Keys, pattern: str | None = None, matcher: Any = None) -> OwnersEntry:
        names = {role: (self.labels if role is Role.LABELS else self.names)(*keys.get(role, _ABSENT)) for role in Role}
        place, minimum = keys.get(_MINIMUM, _ABSENT)
        if minimum is None:
            return OwnersEntry(names, pattern, matcher)
        if not re.fullmatch(r"[1-9][0-9]?", str(minimum)):
            self.fail(place, f"expected a whole number from 1 to 99 for '{_MINIMUM}'")
            return OwnersEntry(names, pattern, matcher)
        return OwnersEntry(names, pattern, matcher, int(minimum), self.line(place))

    def names(self, place: Place, value: Any) -> Listed:
        names: dict[str, int] = {}
        for item_place, item in self.items(place, value, "logins"):
            if isinstance(item, str) and re.fullmatch(r"\w[\w.-]*(\[bot\]|/[\w.-]+)?(?<!\.)", login(item), re.ASCII):
                names.setdefault(login(item), self.line(item_place))
            else:
                found = f", found {item[:60]!r}" if isinstance(item, str) else ""
                self.fail(item_place, f"expected one login or alias for each list item{found}")
        return names

    def labels(self, place: Place, value: Any) -> Listed:
        labels: dict[str, int] = {}
        if isinstance(value, str) and "," in value:
            self.warn(place, "this is read as one label; put brackets around a list")
        for item_place, item in self.items(place, value, "labels"):
            if isinstance(item, str):
                labels.setdefault(item.strip(), self.line(item_place))
            else:
                self.fail(item_place, "expected one label for each list item; put quotes around one that has a colon")
        return labels

    def items(self, place: Place, value: Any, what: str) -> list[tuple[Place, Any]]:
        """Return a list's items with their places. A single value, and the keys of `{a, b}`, also count as lists."""
        if isinstance(value, dict):
            if any(value.values()):
                self.fail(place, f"expected a list of {what}")
                return []
            return [((*place, key), key) for key in value]
        listed = [value] if isinstance(value, str) else value or ()
        return [((*place, index), item) for index, item in enumerate(listed) if item]

    def pattern(self, place: Place, text: str) -> Any:
        try:
            return None if text == _EVERYTHING else self.patterns.compiled(text.encode())
        except ValueError as reason:
            self.fail((*place, text), f"the filter {text[:200]!r} is {reason}")
            return None

    def flag(self, place: Place, value: Any) -> bool:
        try:
            return is_true(value or False)
        except ValueError as error:
            self.fail(place, str(error))
            return False

    def line(self, place: Place) -> int:
        return self.document.problem(place, "").line

    def warn_of_others(self, keys: _Keys, known: list[str]) -> None:
        for key in keys.keys() - set(known):
            if key in (_NO_PARENTS, _AUTO_APPROVE, "options"):
                self.warn(keys[key][0], f"'{key}' is ignored here; options go under 'options', at the top level")
            elif (match := nearest(key, known)) and abs(len(match) - len(key)) <= 2:
                self.warn(keys[key][0], f"'{key}' is ignored; did you mean '{match}'?")
            elif not key.startswith(_OTHER_TOOLS_KEYS):
                self.warn(keys[key][0], f"'{key}' is ignored; the keys here are {', '.join(known)}")

    def warn(self, place: Place, message: str) -> None:
        self.warnings.append(self.document.problem(place, message))

    def fail(self, place: Place, message: str) -> None:
        self.problems.append(self.document.problem(place, message))

    def finish(self) -> None:
        if self.problems:
            raise InvalidFile(self.problems)
        self.warnings += self.document.repeated_keys
        if line := self.document.next_document_line:
            self.warnings.append(
                Problem(self.document.path, line, "everything from here on is ignored; remove the ---")
            )
