"""Parses and matches the operator's repository patterns, such as those in PACEGATE_OWNERS."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_PATTERN = re.compile(r"[A-Za-z0-9*_-]+(/[A-Za-z0-9*._-]+)?")


def read_patterns(texts: Iterable[str]) -> tuple[str, ...]:
    """Parse and validate comma-separated patterns."""
    patterns = [each.strip() for text in texts for each in text.split(",")]
    for each in patterns:
        if not _PATTERN.fullmatch(each):
            raise ValueError(f"expected OWNER or OWNER/NAME, such as acme or acme/ml-*, found {each!r}")
    return tuple(dict.fromkeys(patterns))


def full_pattern(pattern: str) -> str:
    return pattern.lower() if "/" in pattern else f"{pattern.lower()}/*"


def covers(patterns: Sequence[str], full_name: str) -> bool:
    """Whether a pattern, OWNER or OWNER/NAME with `*` wildcards, matches. An empty list matches everything."""
    return not patterns or any(fnmatchcase(full_name.lower(), full_pattern(each)) for each in patterns)


def covers_some_of(patterns: Sequence[str], owner: str) -> bool:
    return covers([each.partition("/")[0] for each in patterns], f"{owner}/")
