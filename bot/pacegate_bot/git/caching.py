"""LRU caches for data read from commits, limited by both the total size and the number of their entries."""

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
    """Estimate the bytes that these strings take."""
    return sum(len(text) + _STRING_OVERHEAD for text in texts)


def sized_cache(entries: int, size: Callable[[Value], int]) -> LRUCache[Any, Value]:
    """Return a cache for `entries` small values, or fewer large ones. No value is too large to be cached."""
    return LRUCache(_BUDGET, getsizeof=lambda value: min(max(size(value), _BUDGET // entries), _BUDGET * 3 // 4))


def memoised(
    function: Callable[Arguments, Value], entries: int, size: Callable[[Value], int]
) -> Callable[Arguments, Value]:
    return cached(sized_cache(entries, size), lock=Lock())(function)
