"""Matches metric names to the keys of a job's `metrics`. In a key, `*` and `?` are wildcards; brackets are literal."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

T = TypeVar("T")


def is_pattern(key: str) -> bool:
    return "*" in key or "?" in key


def matches(key: str, name: str) -> bool:
    return key == name or (is_pattern(key) and fnmatchcase(name, key.replace("[", "[[]")))


def entry_for(name: str, entries: Mapping[str, T]) -> T | None:
    """Return the entry with that exact name, or else the one with the longest matching pattern; the first on a tie."""
    key = name if name in entries else max((key for key in entries if matches(key, name)), key=len, default=None)
    return None if key is None else entries[key]
