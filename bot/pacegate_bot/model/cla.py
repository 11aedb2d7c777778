"""Who wrote a pull request, and who has signed the contributor agreement."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from pacegate_bot.model.facts import Account


@dataclass(frozen=True)
class Agreement:
    owner: str  # a signature counts in all of this owner's repositories that name the same text
    url: str
    version: str


@dataclass(frozen=True)
class Signer:
    """A CLA signature. One made by comment has an account id; an imported one has an id, a login or an address."""

    version: str
    account_id: int | None = None
    login: str = ""
    address: str = ""
    name: str = ""
    signed_at: datetime | None = None
    source: str = ""  # the comment's URL, or the imported file's name


@dataclass(frozen=True)
class Attribution:
    """The GitHub accounts behind one commit."""

    accounts: Mapping[str, Account]  # by address; an account may list an address that it has not verified
    signed_by: tuple[Account, str] | None  # the signer and verified address of a valid commit signature


@dataclass(frozen=True)
class Authorship:
    accounts: Mapping[str, Account] = field(default_factory=dict)  # by the commits' addresses, where GitHub knows one
    signers: tuple[Signer, ...] = ()  # signatures, of any version, that may be these contributors'
    employees: frozenset[str] = frozenset()  # logins that a corporate agreement covers
    were_all_looked_up: bool = True
