"""Texts about label commands."""

from collections.abc import Sequence

from bot.messages.markup import code, series

COMPLAINT_LIMIT = 10
NONE_NAMED = "name at least one label."
NOTHING_CHANGED = "I changed no label."


def unknown(name: str, nearest: Sequence[str]) -> str:
    hint = f"Did you mean {series(map(code, nearest), 'or')}?" if nearest else "A maintainer can create it."
    return f"this repository has no label {code(name)}. {hint}"


def gating(name: str, instead: str) -> str:
    return f"{code(name)} decides what may run or merge, so no label command changes it. {instead}"


def in_one_answer(complaints: Sequence[str]) -> str:
    first, *rest = complaints[: COMPLAINT_LIMIT + 1]
    return " ".join([first, *(text[0].upper() + text[1:] for text in rest)])
