"""The operator's side of mail: the server, the sender, and who may be mailed."""

import re
import ssl
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pacegate_bot.model.facts import Repository
from pacegate_bot.settings.mail import ADDRESS


class Security(Enum):
    """By the scheme of the URL."""

    TLS = "smtps"
    STARTTLS = "smtp"
    NONE = "smtp+plaintext"


_PORTS = {Security.TLS: 465, Security.STARTTLS: 587, Security.NONE: 25}
_ALLOWANCE = re.compile(r"([\w*-]+)(?:/([\w.*-]+))?=([\w.+'*-]+@[\w.*-]+)", re.ASCII)


@dataclass(frozen=True)
class SmtpServer:
    security: Security
    host: str
    port: int
    user: str = ""
    password: str = field(default="", repr=False)


@dataclass(frozen=True)
class Allowance:
    """Both are patterns, in lower case."""

    repositories: str
    addresses: str

    def covers(self, repository: Repository, address: str) -> bool:
        return fnmatchcase(repository.full_name.lower(), self.repositories) and fnmatchcase(address, self.addresses)


@dataclass(frozen=True)
class MailSettings:
    server: SmtpServer
    ca_file: Path | None
    sender: str
    for_public: tuple[Allowance, ...]
    for_private: tuple[Allowance, ...]
    private_mode: bool = False

    def is_private(self, repository: Repository) -> bool:
        return repository.private or self.private_mode

    def allows(self, repository: Repository, address: str) -> bool:
        allowances = self.for_private if self.is_private(repository) else self.for_public
        return any(each.covers(repository, address) for each in allowances)


def read_server(url: str) -> SmtpServer:
    """No error repeats any part of the URL, which holds a password."""
    try:
        parts = urlsplit(url.strip())
        security, host, port = Security(parts.scheme), parts.hostname, parts.port
        (host or "").encode("idna")  # as connecting would, which fails on an empty or overlong part
    except ValueError:
        host = None
    if not host or parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError(
            "expected smtps://USER:PASSWORD@HOST:PORT for TLS, or smtp://… for STARTTLS, "
            "with any / ? # or % in the login percent-encoded"
        )
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if bool(user) != bool(password) or not (user + password).isascii():
        raise ValueError("a login takes both a user and a password, in ASCII")
    if user and security is Security.NONE:
        raise ValueError("a password is never sent in plain text; use smtps:// or smtp://, or leave out the login")
    return SmtpServer(security, host, port or _PORTS[security], user, password)


def read_allowances(text: str) -> tuple[Allowance, ...]:
    found = []
    for entry in re.findall(r"[^\s,;]+", re.sub(r"\s*=\s*", "=", text.lower())):
        if not (match := _ALLOWANCE.fullmatch(entry)):
            raise ValueError(f"expected entries such as acme/app=dev@acme.org or acme=*@acme.org, found {entry!r}")
        found.append(Allowance(f"{match[1]}/{match[2] or '*'}", match[3]))
    return tuple(found)


def checked_sender(text: str) -> str:
    if not ADDRESS.fullmatch(text.strip()):
        raise ValueError(f"expected an address without a name, such as git@example.org, found {text!r}")
    return text.strip()


def checked_ca_file(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path.expanduser())
    except ssl.SSLError:
        raise ValueError(f"{path} holds no certificate in PEM form") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    return path.expanduser()
