"""Caches for what is read from commits, limited by the size of their entries as well as by their number."""

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any, ParamSpec, TypeVar

from cachetools import LRUCache, cached

from pacegate_bot.git.bounded import MB

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_BUDGET = 32 * MB
_STRING_OVERHEAD = 60


def size_of(texts: Iterable[str]) -> int:
    """About how many bytes these strings take."""
    return sum(len(text) + _STRING_OVERHEAD for text in texts)


def sized_cache(entries: int, size: Callable[[Value], int]) -> LRUCache[Any, Value]:
    """Holds that many small values, or fewer large ones. Even the largest is kept, until another needs its room."""
    return LRUCache(_BUDGET, getsizeof=lambda value: min(max(size(value), _BUDGET // entries), _BUDGET * 3 // 4))


def memoised(
    function: Callable[Arguments, Value], entries: int, size: Callable[[Value], int]
) -> Callable[Arguments, Value]:
    return cached(sized_cache(entries, size), lock=Lock())(function)
