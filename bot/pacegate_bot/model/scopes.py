"""The operator's lists of repositories."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_PATTERN = re.compile(r"[A-Za-z0-9*_-]+(/[A-Za-z0-9*._-]+)?")


def read_patterns(texts: Iterable[str]) -> tuple[str, ...]:
    """Each text holds one or more, with commas between."""
    patterns = [each.strip() for text in texts for each in text.split(",")]
    for each in patterns:
        if not _PATTERN.fullmatch(each):
            raise ValueError(f"expected OWNER or OWNER/NAME, such as acme or acme/ml-*, found {each!r}")
    return tuple(dict.fromkeys(patterns))


def spelt_out(pattern: str) -> str:
    return pattern.lower() if "/" in pattern else f"{pattern.lower()}/*"


def covers(patterns: Sequence[str], full_name: str) -> bool:
    """Each pattern is OWNER or OWNER/NAME, where `*` stands for any text. With none, all are covered."""
    return not patterns or any(fnmatchcase(full_name.lower(), spelt_out(each)) for each in patterns)


def covers_some_of(patterns: Sequence[str], owner: str) -> bool:
    return covers([each.partition("/")[0] for each in patterns], f"{owner}/")
