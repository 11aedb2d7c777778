"""The keys of a job's `metrics`: names, or patterns in which `*` and `?` match and brackets are literal."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

T = TypeVar("T")


def is_pattern(key: str) -> bool:
    return "*" in key or "?" in key


def matches(key: str, name: str) -> bool:
    return key == name or (is_pattern(key) and fnmatchcase(name, key.replace("[", "[[]")))


def entry_for(name: str, entries: Mapping[str, T]) -> T | None:
    """The entry of that exact name, or else that of the longest pattern that matches; among equals, the first."""
    key = name if name in entries else max((key for key in entries if matches(key, name)), key=len, default=None)
    return None if key is None else entries[key]
