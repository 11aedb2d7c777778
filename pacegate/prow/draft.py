"""The config being written, and the notes that go with it."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from pacegate.prow.files import Files
from pacegate.prow.node import Node
from pacegate.prow.render import as_files, as_yaml
from pacegate.prow.scope import Target
from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.settings.config import Config, read_config

_NO_COUNTERPART = "Pacegate has no such setting; do without it, or leave this plugin to Prow"


@dataclass
class Draft:
    files: Files
    target: Target
    plugins: dict[str, Node] | None  # those enabled, each with the line that says so; None if no file tells
    settings: dict[str, Any] = field(default_factory=dict)
    not_carried: list[Problem] = field(default_factory=list)
    changed: list[Problem] = field(default_factory=list)
    merge_obstacles: list[tuple[Node, str]] = field(default_factory=list)  # what Tide awaits and Pacegate would not
    branches_with_checks: list[Node] = field(default_factory=list)  # whose own checks the config does not await

    def put(self, source: Node, place: tuple[str, ...], value: Any) -> bool:
        """Sets a key unless that changes nothing. A value that the config would refuse is listed instead."""
        before = _part(self.settings, place[:2])  # checking only this part keeps an import of many jobs quick
        after = deepcopy(before)
        _set(after, place, value)
        try:
            if _loaded(after) != _loaded(before):
                _set(self.settings, place, value)
        except InvalidFile as error:
            self.leave(source, f"Pacegate refuses this value ({error.problems[0].message}); adjust it and add it")
            return False
        return True

    def leave(self, source: Node, message: str) -> None:
        self.not_carried.append(source.problem(message))

    def leave_rest(self, entry: Node, advice: Mapping[str, str] | None = None, needless: tuple[str, ...] = ()) -> None:
        """Lists each key of the entry that was not read."""
        for each in entry.unread(*needless):
            self.leave(each, f"{each.dotted}: {(advice or {}).get(each.key, _NO_COUNTERPART)}")

    def warn(self, source: Node, message: str) -> None:
        self.changed.append(source.problem(message))

    def entry(self, key: str) -> Node:
        return self.target.entry_in(self.files.entries(key))

    def is_off(self, plugin: str) -> bool:
        return self.plugins is not None and plugin not in self.plugins


def _loaded(settings: dict[str, Any]) -> Config:
    return read_config(as_files(as_yaml(settings)))


def _part(settings: dict[str, Any], place: tuple[str, ...]) -> dict[str, Any]:
    key, *rest = place
    if key not in settings:
        return {}
    return {key: _part(settings[key], tuple(rest)) if rest else settings[key]}


def _set(settings: dict[str, Any], place: tuple[str, ...], value: Any) -> None:
    for key in place[:-1]:
        settings = settings.setdefault(key, {})
    settings[place[-1]] = value
