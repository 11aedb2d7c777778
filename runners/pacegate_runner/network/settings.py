"""Reads the operator's package settings: indexes, proxies and passwords, from variables and config files."""

import base64
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pacegate_runner.network import config_files
from pacegate_runner.network.indexes import Index, Origin

PROXY_PORT = 31280  # on the job's own loopback
PROXY_URL = f"http://127.0.0.1:{PROXY_PORT}"
PLACEHOLDER = "withheld"  # replaces a password that a tool requires; the proxy sends the real one

_URL = re.compile(
    r"""(?P<scheme>[a-z][a-z0-9]*)://(?:(?P<login>[^\s/]*)@)?(?P<host>(?:\[[0-9a-f:.]+\])?[^\s/"',|<>\]]*)"""
    r"""(?P<token_path>/t/[\w-]{8,}(?![^\s/"',]))?(?P<path>[^\s"',|<>\]]*)""",
    re.IGNORECASE,
)
_PACKAGE_VARIABLE = re.compile(
    r"(pip|uv|npm_config|yarn|corepack|conda|mamba|cargo|rustup)_.*|goproxy|gosumdb|hf_endpoint", re.IGNORECASE
)
# A bare `http` or `https` is a key in conda's `proxy_servers`.
_PROXY_KEY = re.compile(r"(.*[._-])?(https?)?proxy|https?", re.IGNORECASE)
_PASSWORD_VARIABLE = re.compile(r".*_(key|token|secret|password|_auth|authtoken|auth_ident)", re.IGNORECASE)
_PASSWORD_KEY = re.compile(r".*(token|password|_auth|authident|secret-key)", re.IGNORECASE)
_NPM_LOGIN = re.compile(r"(?://(?P<place>\S+):|npm_?)?(?P<kind>_?authtoken|_auth|_password|username)$", re.IGNORECASE)
_UNVERIFIED_KEY = re.compile(r".*(trusted|insecure)[_-]host", re.IGNORECASE)
_AUTHORITIES_KEY = re.compile(r".*([._]cert|cert_file|ca_bundle|ca_certs|cafile|cainfo|ssl_verify)", re.IGNORECASE)
_NETRC_ENTRY = re.compile(r"\b(?:machine\s+(\S+)|default)((?:\s+(?:login|account|password)\s+(?:\"[^\"]*\"|\S+))+)")
_SHORTEST_MASKED = 8  # a shorter password, such as `ci`, would mask ordinary words


class PackageSettings:
    """The package settings in the variables that jobs inherit and in the config files that they can see."""

    def __init__(self, variables: Mapping[str, str], mounts: Iterable[Path] = ()) -> None:
        self.indexes: list[Index] = []
        self.proxies: dict[str, str] = {}  # by scheme, as urllib has them, with `no` for the exceptions
        self.unverified_hosts: set[str] = set()
        self.authorities: list[Path] = []  # files of certificates
        self.passwords: set[str] = set()
        self._given = variables
        self._logins: dict[str, str] = {}  # settings that may hold a login apart from its index, by lower-case key
        self._netrc: dict[str, str] = {}  # the Authorization header by host
        self._names: dict[Index, str] = {}  # each index's name in uv's or Cargo's config

        read = {name: self._read_variable(name, value) for name, value in sorted(variables.items(), reverse=True)}
        texts = config_files.read_all(mounts, variables)
        copies = {path: self._read_file(text) for path, text in texts.items()}
        # Password-free versions for untrusted jobs. Only the files that differ are listed.
        self.public_variables = {name: value for name, value in read.items() if value is not None}
        self.public_files = {path: copy for path, copy in copies.items() if copy != texts[path]}
        self.indexes = [each if each.has_login else self._with_login(each) for each in self.indexes]

    def _read_variable(self, name: str, value: str) -> str | None:
        """Record a variable's settings. Return its value for untrusted jobs, or None to withhold it."""
        key = name.lower()
        self._logins[key.removeprefix("npm_config_").removeprefix("cargo_")] = value
        if key.endswith("_proxy"):
            self._read_proxy("tool" if _is_a_tools_proxy(key) else key.removesuffix("_proxy"), value)
            return None
        if _PASSWORD_VARIABLE.fullmatch(key):
            self._note_password(value)
            return PLACEHOLDER if _PACKAGE_VARIABLE.fullmatch(key) else None
        return self._read_value(key.removeprefix("cargo_"), value, has_indexes=bool(_PACKAGE_VARIABLE.fullmatch(key)))

    def _read_file(self, text: str) -> str:
        """Record a config file's settings, and return its text for untrusted jobs."""
        if config_files.is_netrc(text):
            self._read_netrc(text)
            return ""
        lines = []
        for key, lead, value in config_files.settings_in(text):
            bare = re.sub(r"\$\{(\w+)\}", lambda name: self._given.get(name[1], ""), value.strip().strip("\"'"))
            self._logins.setdefault(key.lower() if "//" in key else re.sub(r"[.-]", "_", key.lower()), bare)
            if not key:
                self._read_value(key, value, has_indexes=False)
                lines.append(re.sub(r"[^\n]+", "#", value))  # a comment may hold an old password
            elif bare and _PASSWORD_KEY.fullmatch(key):
                self._note_password(bare)
                lines.append(f'{lead}"{PLACEHOLDER}"\n')
            elif ":" in bare and _PROXY_KEY.fullmatch(key):
                self._read_proxy("tool", bare)
                lines.append(lead + value.replace(value.strip().strip("\"'"), PROXY_URL))
            else:
                lines.append(lead + self._read_value(key, value, has_indexes=True))
        return "".join(lines)

    def _read_netrc(self, text: str) -> None:
        for host, words in _NETRC_ENTRY.findall(text):
            entry = {word: value.strip('"') for word, value in re.findall(r'(\w+)\s+("[^"]*"|\S+)', words)}
            self._note_password(entry.get("password", ""))
            self._netrc.setdefault(host.lower(), _basic(entry.get("login", ""), entry.get("password", "")))

    def _read_proxy(self, scheme: str, value: str) -> None:
        """Record a proxy. Lower-case standard variables win over upper-case ones, and those over a tool's setting."""
        if scheme == "no":
            self.proxies.setdefault("no", value)
        elif value:
            url = value if "://" in value else f"http://{value}"
            self._read_value("", url, has_indexes=False)
            self.proxies.setdefault(scheme, url)

    def _read_value(self, key: str, value: str, *, has_indexes: bool) -> str:
        """Record a value's indexes and passwords, and return it without the logins in its URLs."""
        if _UNVERIFIED_KEY.fullmatch(key):
            self.unverified_hosts.update(re.findall(r"[\w.:-]+", value.lower()))
        elif _AUTHORITIES_KEY.fullmatch(key):
            self.authorities.append(Path(value.strip().strip("\"'")))

        def without_login(url: re.Match[str]) -> str:
            is_http = url["scheme"].lower() in ("http", "https")
            if not is_http and ":" not in (url["login"] or ""):
                return url[0]  # as in ssh://git@host
            self._note_login(url["login"] or "")
            token_path = url["token_path"] or ""
            self._note_password(token_path.removeprefix("/t/"))
            bare = f"{url['scheme']}://{url['host']}{url['path']}"
            if has_indexes and is_http:
                self._note_index(bare, url["login"], token_path, _index_name(key, value[: url.start()]))
            return bare

        return _URL.sub(without_login, value)

    def _note_index(self, url: str, login: str | None, token_path: str, name: str) -> None:
        user, _, password = (login or "").partition(":")
        with suppress(ValueError):
            authorization = _basic(unquote(user), unquote(password)) if login else None
            index = Index(Origin.of(url), urlsplit(url).path.rstrip("/") + "/", authorization, token_path)
            self.indexes.append(index)
            self._names[index] = name

    def _note_login(self, login: str) -> None:
        """Record the secrets in `user:password`. The user may be a token, alone or with a dummy password."""
        user, _, password = login.partition(":")
        for secret in (password, *[user] * (not password or len(user) >= 20)):
            self._note_password(secret)
            self._note_password(unquote(secret))
        if 0 < len(password) < _SHORTEST_MASKED:
            self.passwords.add(f":{password}@")

    def _note_password(self, password: str) -> None:
        if len(password) >= _SHORTEST_MASKED:
            self.passwords.add(password)

    def _with_login(self, index: Index) -> Index:
        """Add the login that Cargo, uv, npm or netrc stores separately from the index's URL."""
        name, logins = self._names[index], self._logins
        if password := logins.get(f"uv_index_{name}_password"):
            return replace(index, authorization=_basic(logins.get(f"uv_index_{name}_username", ""), password))
        found = logins.get(f"registries_{name}_token") or self._npm_login(index, is_default=name == "registry")
        return replace(index, authorization=found or self._netrc.get(index.origin.host) or self._netrc.get(""))

    def _npm_login(self, index: Index, *, is_default: bool) -> str | None:
        parts = {}
        for key, value in sorted(self._logins.items()):
            if found := _NPM_LOGIN.match(key):
                place = found["place"] and found["place"].rstrip("/") + "/"
                if f"{index.origin.authority}{index.path}".lower().startswith(place) if place else is_default:
                    parts[found["kind"].lstrip("_")] = value
        if "authtoken" in parts:
            return f"Bearer {parts['authtoken']}"
        if "password" in parts:
            with suppress(ValueError):
                return _basic(parts.get("username", ""), base64.b64decode(parts["password"]).decode())
        return f"Basic {parts['auth']}" if "auth" in parts else None


def _is_a_tools_proxy(key: str) -> bool:
    return bool(_PACKAGE_VARIABLE.fullmatch(key)) and not key.endswith("_no_proxy")


def _index_name(key: str, before: str) -> str:
    """Return an index's name, from uv's `NAME=URL` or Cargo's `registries.NAME.index`. npm's default is `registry`."""
    key = re.sub(r"[.-]", "_", key.lower())
    if named := re.search(r"([\w.-]+)=$", before) or re.fullmatch(r"registries_(\w+)_index", key):
        return re.sub(r"[.-]", "_", named[1].lower())
    return "registry" if key in ("registry", "npm_config_registry", "npmregistryserver") else ""


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()
