"""`Draft`: the config that an import is building, with its notes on what was skipped or changed."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from pacegate.prow.files import Files
from pacegate.prow.node import Node
from pacegate.prow.render import as_yaml, load
from pacegate.prow.scope import Target
from pacegate_bot.model.problems import InvalidFile, Problem

_NO_COUNTERPART = "Pacegate has no such setting; do without it, or leave this plugin to Prow"


@dataclass
class Draft:
    """The config so far. Each step calls `put` to set a key, `skip` to list a setting as not carried, or `warn`."""

    files: Files
    target: Target
    plugins: dict[str, Node] | None  # the enabled ones, each with the node that enables it; None if unknown
    settings: dict[str, Any] = field(default_factory=dict)
    not_carried: list[Problem] = field(default_factory=list)
    changed: list[Problem] = field(default_factory=list)
    merge_obstacles: list[tuple[Node, str]] = field(default_factory=list)  # what Tide requires and Pacegate would not
    branches_with_checks: list[Node] = field(
        default_factory=list
    )  # branches with required checks that the config lacks

    def put(self, source: Node, place: tuple[str, ...], value: Any) -> bool:
        """Set a key, unless that changes nothing. If the config rejects the value, list it and return False."""
        before = _part(self.settings, place[:2])  # checking only this part keeps an import of many jobs quick
        after = deepcopy(before)
        _set(after, place, value)
        try:
            if load(as_yaml(after)) != load(as_yaml(before)):
                _set(self.settings, place, value)
        except InvalidFile as error:
            self.skip(source, f"Pacegate rejects this value ({error.problems[0].message}); adjust it and add it")
            return False
        return True

    def skip(self, source: Node, message: str) -> None:
        self.not_carried.append(source.problem(message))

    def skip_unread(self, entry: Node, advice: Mapping[str, str] | None = None, ignored: tuple[str, ...] = ()) -> None:
        """List each unread key of the entry as not carried."""
        for each in entry.unread(*ignored):
            self.skip(each, f"{each.dotted}: {(advice or {}).get(each.key, _NO_COUNTERPART)}")

    def warn(self, source: Node, message: str) -> None:
        self.changed.append(source.problem(message))

    def entry(self, key: str) -> Node:
        return self.target.entry_in(self.files.entries(key))

    def is_off(self, plugin: str) -> bool:
        return self.plugins is not None and plugin not in self.plugins


def _part(settings: dict[str, Any], place: tuple[str, ...]) -> dict[str, Any]:
    key, *rest = place
    if key not in settings:
        return {}
    return {key: _part(settings[key], tuple(rest)) if rest else settings[key]}


def _set(settings: dict[str, Any], place: tuple[str, ...], value: Any) -> None:
    for key in place[:-1]:
        settings = settings.setdefault(key, {})
    settings[place[-1]] = value
