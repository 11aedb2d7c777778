"""Recognises typos of commands, and tells them from other bots' commands and file paths, which get no reply."""

import difflib
import re
from collections.abc import Collection, Iterator

# Shorter names are one letter away from ordinary words: /close and /clone, /hold and /old, /test and /tests.
_MIN_LENGTH_FOR_ANY_TYPO = 6
_UNLIKE_ANY_WORD = ("lgtm",)


def intended_command(typed: str, names: Collection[str]) -> str | None:
    """The command that `typed` is a typo of, if any."""
    word = _letters(typed)
    close = (name for name in names if name.startswith("/") and _is_typo_of(word, _letters(name)))
    return min(close, key=lambda name: _letters(name) != word, default=None)


def is_nearly_cancel(word: str) -> bool:
    return bool(difflib.get_close_matches(word.lower(), ["cancel"], cutoff=0.8))


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name)


def _is_typo_of(word: str, name: str) -> bool:
    if abs(len(word) - len(name)) > 1:
        return False
    if word == name or word in _swapped_or_doubled(name):
        return True
    if len(name) < _MIN_LENGTH_FOR_ANY_TYPO and name not in _UNLIKE_ANY_WORD:
        return False
    shorter, longer = sorted((word, name), key=len)
    if len(shorter) == len(longer):
        return sum(one != other for one, other in zip(word, name, strict=True)) == 1
    return any(longer[:index] + longer[index + 1 :] == shorter for index in range(len(longer)))


def _swapped_or_doubled(name: str) -> Iterator[str]:
    for index, letter in enumerate(name):
        yield name[:index] + letter + name[index:]
        yield name[:index] + name[index + 1 : index + 2] + letter + name[index + 2 :]
