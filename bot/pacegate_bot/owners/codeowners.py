"""Parses GitHub's CODEOWNERS, in which the last line that matches a path names all its owners."""

import re
from dataclasses import dataclass, field
from typing import Any

from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.owners.files import OwnersEntry, OwnersFile, Role
from pacegate_bot.settings.values import login
from pacegate_bot.settings.yaml_loader import decode
from pacegate_runner import regex

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # GitHub takes the first that exists

_LONGEST_PATH = 4096
_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"[\w-]+(\[bot\]|/[\w.-]+)?|[^@\s]+@[^@\s]+", re.ASCII)
_WILDCARDS = {"**/": "(?:.*/)?", "/**": "/.*", "*": "[^/]*", "?": "[^/]"}
_PIECE = re.compile(r"(?<![^/])\*\*/|/\*\*$|\\.|.")


@dataclass(frozen=True)
class CodeOwners:
    file: OwnersFile
    hints: tuple[str, ...]  # for each line, some text that every path it matches must contain
    _matchers: dict[str, Any] = field(default_factory=dict, compare=False)  # compiled lazily: most are never used

    def entry_for(self, path: str) -> OwnersEntry | None:
        for hint, entry in zip(reversed(self.hints), reversed(self.file.entries), strict=True):
            if hint in path and self._matches(entry.pattern or "", path):
                return entry
        return None

    def _matches(self, pattern: str, path: str) -> bool:
        if pattern not in self._matchers:
            self._matchers[pattern] = regex.compiled(_expression(pattern).encode())
        return bool(self._matchers[pattern].search(path.encode()))


def parse_codeowners(path: str, content: bytes) -> CodeOwners:
    entries, hints, problems = [], [], []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", decode(path, content)), start=1):
        if not (words := _WORD.findall(re.split(r"(?:^|\s)#", line, maxsplit=1)[0])):
            continue
        pattern, owners = words[0], [login(word.rstrip(",")) for word in words[1:]]
        if pattern.startswith("!"):
            problems.append(Problem(path, number, "GitHub has no ! patterns; list the path with no owner instead"))
        elif invalid := [owner for owner in owners if not _OWNER.fullmatch(owner)]:
            problems.append(Problem(path, number, f"expected @login or @org/team, found {invalid[0][:60]!r}"))
        elif len(pattern) > _LONGEST_PATH:
            problems.append(Problem(path, number, "this pattern is too long"))
        else:
            people, empty = dict.fromkeys(owners, number), dict[str, int]()
            names = {role: people if role in (Role.APPROVERS, Role.REVIEWERS) else empty for role in Role}
            entries.append(OwnersEntry(names, pattern))
            hints.append(max(re.split(r"/?\*+/?|[?\\]", pattern.strip("/")), key=len))
    if problems:
        raise InvalidFile(problems)
    return CodeOwners(OwnersFile(path, tuple(entries)), tuple(hints))


def _expression(pattern: str) -> str:
    """Translate a pattern to a regex. As in .gitignore, but brackets are literal and `docs/*` excludes subfolders."""
    body = pattern.strip("/")
    start = "^" if "/" in pattern.rstrip("/") or not body else "(?:^|/)"
    end = "" if not body else "/" if pattern.endswith("/") else "$" if pattern.endswith("/*") else "(?:/|$)"
    pieces = (_WILDCARDS.get(piece) or re.escape(piece[-1]) for piece in _PIECE.findall(body))
    return f"(?s){start}{''.join(pieces)}{end}"
