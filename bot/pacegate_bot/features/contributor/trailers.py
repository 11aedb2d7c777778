"""Parses the Signed-off-by and Co-authored-by trailers of a commit message."""

import re
from typing import NamedTuple

SIGNED_OFF, CO_AUTHORED = "Signed-off-by", "Co-authored-by"

_TRAILER = re.compile(rf"[ \t]*({SIGNED_OFF}|{CO_AUTHORED}):(.*)", re.IGNORECASE | re.ASCII)


class Named(NamedTuple):
    name: str
    address: str  # in lower case, and empty if none is given

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>".strip() if self.address else self.name


def named(text: str) -> Named:
    name, bracket, rest = text.partition("<")
    if not bracket and "@" in name and len(name.split()) == 1:
        return Named("", name.strip().lower())
    return Named(name.strip(), rest.partition(">")[0].strip().lower())


def trailers(message: str) -> list[tuple[str, str]]:
    """Return each trailer's key and value. Every paragraph is searched, because a squash leaves them in the middle."""
    found = filter(None, map(_TRAILER.match, message.split("\n")))
    return [(match[1].capitalize(), value) for match in found if (value := match[2].strip())]


def people_in(message: str, key: str) -> list[Named]:
    return [named(value) for found, value in trailers(message) if found == key]
