"""The operator's package indexes, and which request paths count as downloads from one."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import unquote, urljoin, urlsplit

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]{1,253}|[0-9a-f:.]{2,45}")
_LISTING = re.compile(r"(\+?simple|index|[^/]*\.(html?|txt))/$")
_LINK = re.compile(r"""(?:href=|"(?:url|tarball)":\s*)["']([^"'#]+)""")
_PACKAGE = re.compile(r"\.(whl|zip|tgz|tar\.\w+|conda|crate)$")
# Paths below an npm registry's root that expose the account and its tokens. The second is Artifactory's.
_ACCOUNT_API = re.compile(r"/*(-/|auth/+(?!-/)[^/])", re.IGNORECASE)
_LINK_LIMIT = 200_000


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        """Parse a URL. Raises ValueError unless it is HTTP or HTTPS with a plain host."""
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not _HOST.fullmatch(parts.hostname or ""):
            raise ValueError("it is not an HTTP address")
        return cls(parts.scheme, parts.hostname or "", parts.port or _PORTS[parts.scheme])

    @property
    def endpoint(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        """The value of a Host header for this origin."""
        return self.endpoint.removesuffix(f":{_PORTS[self.scheme]}")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True)
class Index:
    origin: Origin
    path: str  # ends with a slash
    authorization: str | None = field(default=None, repr=False)  # the header
    token_path: str = field(default="", repr=False)  # conda's `/t/TOKEN`, which goes before every path

    @property
    def has_login(self) -> bool:
        return bool(self.authorization or self.token_path)

    @property
    def root(self) -> str:
        """The path above both the listing and the files: `/pypi/` for `/pypi/simple/` and `/pypi/packages/`."""
        above, _, last = self.path[:-1].rpartition("/")
        return f"{above}/" if _LISTING.fullmatch(f"{last}/") else self.path

    def without_login(self, text: str) -> str:
        """Remove the login from the links in one of the index's responses."""
        text = re.sub(rf"(?<=://)[^\s/\"'<>]*@(?={re.escape(self.origin.host)})", "", text) if self.has_login else text
        return text.replace(self.token_path, "") if self.token_path else text


class IndexMatcher:
    """Finds the index that a path belongs to.

    An index's host often serves more, such as other teams' packages or an API that shows the account's keys. So a path
    belongs to an index only if it is below the index's root, or is a package that the index's pages have linked to.
    """

    def __init__(self, indexes: Iterable[Index]) -> None:
        self._indexes = sorted(indexes, key=lambda each: (len(each.root), each.has_login), reverse=True)
        self._linked: dict[tuple[Origin, str], Index] = {}

    def at(self, host: str, port: int) -> list[Index]:
        return [each for each in self._indexes if each.origin[1:] == (host, port)]

    def find(self, origin: Origin, target: str) -> Index | None:
        path = target.partition("?")[0]
        if not _is_plain(path):
            return None
        below = (each for each in self._indexes if each.origin == origin and f"{path}/".startswith(each.root))
        if index := next(below, None):
            return None if _ACCOUNT_API.match(unquote(path[len(index.root) :])) else index
        return self._linked.get((origin, unquote(path).removesuffix(".metadata")))

    def note_page(self, index: Index, target: str, page: str) -> None:
        if f"{target}/".startswith(index.path):
            for link in _LINK.findall(page):
                self.note_link(index, target, html.unescape(link))

    def note_link(self, index: Index, target: str, link: str) -> None:
        try:
            url = urljoin(f"{index.origin}{target}", link)
            origin, path = Origin.of(url), urlsplit(url).path
        except ValueError:
            return
        is_outside_root = origin == index.origin and not path.startswith(index.root)
        if is_outside_root and _PACKAGE.search(path) and len(self._linked) < _LINK_LIMIT:
            self._linked[origin, unquote(path)] = index


def _is_plain(path: str) -> bool:
    """Whether no server could read the path as a traversal upwards, even by decoding it twice."""
    decoded = unquote(path)
    return not re.search(r"/\.[./]|[\\%;#\x00-\x1f]", decoded)
