"""Recognises typos of commands, and tells them from other bots' commands and file paths, which get no reply."""

import difflib
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import accumulate

from pacegate_bot.commands.parser import HELP, MENTION, ParsedCommand

# Shorter names are one letter away from ordinary words: /close and /clone, /hold and /old, /test and /tests.
_MIN_LENGTH_FOR_ANY_TYPO = 6
_UNLIKE_ANY_WORD = ("lgtm",)
_NOT_WORDS = {"halp": HELP, "hep": HELP, "hlp": HELP, "hel": HELP}  # unlike hello, held and heap
_MOST_WORDS = 4  # in a name: /remove-good-first-issue


def intended_command(call: ParsedCommand, names: Collection[str]) -> str | None:
    """The name of the command that `call` is a typo of, if any."""
    slashes = {_letters(name): name for name in reversed(list(names)) if name.startswith("/")}
    if call.name.startswith(MENTION):
        word = _letters(call.name.removeprefix(MENTION))
        # Only `help` stands alone. With no list after it, `@pacegate removed` is a sentence.
        verbs = (name for name in names if name.startswith(MENTION) and (name == HELP) == call.is_bare)
        close = (name for name in verbs if _is_typo_of(word, _letters(name.removeprefix(MENTION))))
        return next(close, None) or ((_NOT_WORDS.get(word) or slashes.get(word)) if call.is_bare else None)
    # Spaces for hyphens, as in `/ok to test`. Nothing else may be wrong, or other bots' subcommands would match.
    joined = accumulate(map(_letters, str(call).lower().split()[:_MOST_WORDS]))
    exact = next((slashes[each] for each in joined if each in slashes), None)
    word = _letters(call.name)
    return exact or next((name for name in names if name.startswith("/") and _is_typo_of(word, _letters(name))), None)


def is_nearly_cancel(word: str) -> bool:
    return bool(difflib.get_close_matches(word.lower(), ["cancel"], cutoff=0.8))


@lru_cache(maxsize=1024)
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
