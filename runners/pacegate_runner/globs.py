"""Path patterns, written as in .gitignore."""

from collections.abc import Iterable, Sequence

import pathspec


def matching(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    spec = pathspec.GitIgnoreSpec.from_lines(patterns, backend="re2")
    return [path for path in paths if spec.match_file(path)]


def is_valid(pattern: str) -> bool:
    try:
        matching([pattern], [])
    except Exception:  # pathspec and RE2 each raise their own types
        return False
    return True
