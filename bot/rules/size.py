"""`size/*`, by the lines changed in files that people write."""

import re
from collections.abc import Callable, Iterable

from bot.model.verdicts import Verdict, Wish
from bot.rules.feature import Feature
from bot.rules.situation import Situation
from runners.globs import matching

_ATTRIBUTE = re.compile(r"([-!]?)linguist-generated(?:=(\w+))?")


def rule(situation: Situation) -> Verdict:
    config, lines = situation.config.labels.size, situation.change.size
    if config is None or lines is None:
        return Verdict()
    size = [name for name, least in config.bounds.items() if lines >= least][-1]
    return Verdict(labels={f"size/{name}": Wish.PRESENT if name == size else Wish.UNTRUE for name in config.bounds})


def generated(paths: Iterable[str], read: Callable[[str], str]) -> set[str]:
    """`read` gives a file of the base branch, or no text if there is none."""
    paths = list(paths)
    return {*_by_attributes(paths, read(".gitattributes")), *_by_listing(paths, read)}


def _by_attributes(paths: list[str], attributes: str) -> set[str]:
    found: set[str] = set()
    for pattern, *words in _rows(attributes):
        for match in filter(None, map(_ATTRIBUTE.fullmatch, words)):
            try:
                matched = set(matching([pattern], paths))
            except ValueError:  # git passes over a pattern that it cannot read, too
                continue
            found = found - matched if match[1] or match[2] == "false" else found | matched
    return found


def _by_listing(paths: list[str], read: Callable[[str], str]) -> set[str]:
    """Prow's .generated_files."""
    found: set[str] = set()
    for kind, value in (row for row in _rows(read(".generated_files")) if len(row) == 2):
        exact = (
            {value} if kind == "path" else {row[0] for row in _rows(read(value))} if kind == "paths-from-repo" else ()
        )
        for path in paths:
            name = path.rpartition("/")[2]
            by_kind = {
                "file-name": name == value,
                "path-prefix": path.startswith(value),
                "file-prefix": name.startswith(value),
            }
            if path in exact or by_kind.get(kind):
                found.add(path)
    return found


def _rows(text: str) -> list[list[str]]:
    return [words for line in text.splitlines() if (words := line.split()) and not words[0].startswith("#")]


FEATURE = Feature(rule=rule)
