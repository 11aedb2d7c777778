"""Takes secrets, addresses and names out of text that came from GitHub or git, before it enters the report."""

import re
from collections.abc import Mapping
from typing import Any

_LENGTH = 240
_PATTERNS = (
    (r"-----BEGIN .*", "<secret>"),
    (r"\b(?:gh[a-z]_|github_pat_|eyJ)[\w.-]+|\b(?:Basic|Bearer) [\w+/=.-]{16,}|\b[\w+=]{40,}", "<secret>"),
    (r"\b[a-z][a-z+]*://[^\s'\"]+", "<url>"),
    (r"[\w.+\[\]-]*@[\w./-]*\w", "<name>"),
    (r"(?<![\w:])(?:[0-9a-f]{0,4}:){2,}[0-9a-f]{1,4}\b|\b[\w-]+(?:\.[\w-]+)+\b", "<host>"),
    # Where GitHub's refusals name reviewers, organisations, checks and environments.
    (r"(?<=review from )[^.]+|(?<=other than )\S+|(?<=`)[^`\s]+(?=` organization)", "<name>"),
    (r'"[^"]*"', '"<name>"'),
)


class Redactor:
    """Masks text that looks like a secret or an address, and every name given to `hide` or seen by `learn`."""

    def __init__(self) -> None:
        self._names: set[str] = set()

    def hide(self, *names: str | None) -> None:
        self._names.update(name.lower().removesuffix("[bot]") for name in names if name)

    def learn(self, answer: Any) -> None:
        """Remember each login and slug in a response, to hide it later."""
        if isinstance(answer, Mapping):
            self.hide(*(answer[key] for key in ("login", "slug") if isinstance(answer.get(key), str)))
            answer = list(answer.values())
        for each in answer if isinstance(answer, list) else ():
            self.learn(each)

    def __call__(self, text: object) -> str:
        said = " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())
        for pattern, mask in _PATTERNS:
            said = re.sub(pattern, mask, said)
        if names := "|".join(map(re.escape, sorted(self._names, key=len, reverse=True))):
            said = re.sub(rf"(?<![\w<-])(?:{names})(?![\w>-])", "<name>", said, flags=re.IGNORECASE)
        return said[:_LENGTH]
