"""Path patterns, written as in .gitignore."""

from collections.abc import Iterable, Sequence

import pathspec


def matching(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    spec = pathspec.GitIgnoreSpec.from_lines(patterns, backend="re2")
    return [path for path in paths if spec.match_file(path)]
