"""`Node`: a value in one of Prow's YAML files, which knows its line and records which of its keys were read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.settings.values import is_true
from pacegate_bot.settings.yaml_loader import Document, Place
from pacegate_runner import regex

_OFF = ("false", "False", "FALSE", "no", "off")


@dataclass(eq=False)
class Node:
    """A YAML value. A missing one reads as empty, as in Go, and one of the wrong type raises `InvalidFile`."""

    document: Document
    value: Any = None
    place: Place = ()
    _read: dict[str, "Node"] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.value not in (None, "", [], {})

    def __getitem__(self, key: str) -> "Node":
        """Return the value of a key, ignoring letter case as Prow does, and mark it as read."""
        if (folded := key.lower()) not in self._read:
            spelling, value = self._by_folded_key.get(folded, (key, None))
            self._read[folded] = Node(self.document, value, (*self.place, spelling))
        return self._read[folded]

    @cached_property
    def _by_folded_key(self) -> dict[str, tuple[str, Any]]:
        return {key.lower(): (key, value) for key, value in self._as(dict, "keys with values").items()}

    @property
    def is_set(self) -> bool:
        """Whether the value is neither empty nor false."""
        return bool(self) and self.value not in _OFF

    @property
    def key(self) -> str:
        return str(self.place[-1])

    @property
    def dotted(self) -> str:
        return ".".join(part for part in self.place if isinstance(part, str))

    def fields(self) -> list["Node"]:
        return [self[key] for key in self._by_folded_key]

    def unread(self, *ignored: str) -> Iterator["Node"]:
        """Yield the set keys that no step has read, so that even unknown ones are reported."""
        for key in self._by_folded_key:
            if key not in self._read and key not in ignored and self[key].is_set:
                yield self[key]

    def entries(self) -> list["Node"]:
        return [Node(self.document, each, (*self.place, index)) for index, each in enumerate(self._as(list, "a list"))]

    def text(self) -> str:
        return str(self._as(str, "text"))

    def texts(self) -> list[str]:
        return [each.text() for each in self.entries()]

    def flag(self) -> bool:
        try:
            return bool(self) and is_true(self.text())
        except ValueError as error:
            self.refuse(str(error))

    def number(self, default: int = 0) -> int:
        if self and not re.fullmatch(r"\+?[0-9]{1,18}", self.text()):
            self.refuse(f"expected a whole number, found {self.text()[:60]!r}")
        return int(self.text()) if self else default

    def expression(self) -> str:
        try:
            regex.compiled(self.text())
        except regex.BadExpression as error:
            self.refuse(f"not an RE2 regular expression ({error})")
        return self.text()

    def expressions(self) -> list[str]:
        return [each.expression() for each in self.entries()]

    def problem(self, message: str) -> Problem:
        return self.document.problem(self.place, message)

    def refuse(self, message: str) -> NoReturn:
        raise InvalidFile([self.problem(f"{self.dotted}: {message}" if self.dotted else message)])

    def _as(self, kind: type, expected: str) -> Any:
        if self.value is None:
            return kind()
        if not isinstance(self.value, kind):
            self.refuse(f"expected {expected}")
        return self.value
