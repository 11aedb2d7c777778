"""The operator's mail settings: the SMTP server, the sender, and which addresses each repository may mail."""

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
    """How the connection is encrypted. The values are URL schemes."""

    TLS = "smtps"
    STARTTLS = "smtp"
    NONE = "smtp+plaintext"


_PORTS = {Security.TLS: 465, Security.STARTTLS: 587, Security.NONE: 25}
_ALLOW_RULE = re.compile(r"([\w*-]+)(?:/([\w.*-]+))?=([\w.+'*-]+@[\w.*-]+)", re.ASCII)


@dataclass(frozen=True)
class SmtpServer:
    security: Security
    host: str
    port: int
    user: str = ""
    password: str = field(default="", repr=False)


@dataclass(frozen=True)
class AllowRule:
    """One entry of an allow list: lower-case glob patterns for repositories, and for the addresses they may mail."""

    repositories: str
    addresses: str

    def covers(self, repository: Repository, address: str) -> bool:
        return fnmatchcase(repository.full_name.lower(), self.repositories) and fnmatchcase(address, self.addresses)


@dataclass(frozen=True)
class MailSettings:
    server: SmtpServer
    ca_file: Path | None
    sender: str
    for_public: tuple[AllowRule, ...]
    for_private: tuple[AllowRule, ...]
    private_mode: bool = False

    def is_private(self, repository: Repository) -> bool:
        return repository.private or self.private_mode

    def allows(self, repository: Repository, address: str) -> bool:
        rules = self.for_private if self.is_private(repository) else self.for_public
        return any(each.covers(repository, address) for each in rules)


def read_server(url: str) -> SmtpServer:
    """Parses PACEGATE_SMTP_URL. Errors never quote it, since it contains a password."""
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


def read_allow_list(text: str) -> tuple[AllowRule, ...]:
    found = []
    for entry in re.findall(r"[^\s,;]+", re.sub(r"\s*=\s*", "=", text.lower())):
        if not (match := _ALLOW_RULE.fullmatch(entry)):
            raise ValueError(f"expected entries such as acme/app=dev@acme.org or acme=*@acme.org, found {entry!r}")
        found.append(AllowRule(f"{match[1]}/{match[2] or '*'}", match[3]))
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
