"""Finds the generated files in a change, from .gitattributes and Prow's .generated_files."""

import re
from collections.abc import Callable, Collection

from pacegate_runner.globs import is_valid, matching

_ATTRIBUTE = re.compile(r"([-!]?)linguist-generated(?:=(\w+))?")

Read = Callable[[str], str]  # reads a file on the base branch, and returns "" if it is missing


def generated(paths: Collection[str], read: Read) -> set[str]:
    found: set[str] = set()
    for pattern, *words in _rows(read(".gitattributes")):
        for match in filter(None, map(_ATTRIBUTE.fullmatch, words)):
            matched = set(matching([pattern], paths) if is_valid(pattern) else ())
            found = found - matched if match[1] or match[2] == "false" else found | matched
    for kind, value in (row for row in _rows(read(".generated_files")) if len(row) == 2):
        found.update(filter(_test_for(kind, value, read), paths))
    return found


def _test_for(kind: str, value: str, read: Read) -> Callable[[str], bool]:
    if kind == "paths-from-repo":
        return {row[0] for row in _rows(read(value))}.__contains__
    tests: dict[str, Callable[[str], bool]] = {
        "path": lambda path: path == value,
        "path-prefix": lambda path: path.startswith(value),
        "file-name": lambda path: path.rpartition("/")[2] == value,
        "file-prefix": lambda path: path.rpartition("/")[2].startswith(value),
    }
    return tests.get(kind, lambda _: False)


def _rows(text: str) -> list[list[str]]:
    return [words for line in text.splitlines() if (words := line.split()) and not words[0].startswith("#")]
