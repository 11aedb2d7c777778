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
    """One who signed by comment has an id. An imported one has an id, a login or an address."""

    version: str
    account_id: int | None = None
    login: str = ""
    address: str = ""
    name: str = ""
    signed_at: datetime | None = None
    source: str = ""  # the comment's address, or the imported file's name


@dataclass(frozen=True)
class Attribution:
    """What GitHub knows of one commit's people."""

    accounts: Mapping[str, Account]  # by address; an account may list an address that it has not verified
    signed_by: tuple[Account, str] | None  # a valid signature's maker and address, which is a verified one


@dataclass(frozen=True)
class Authorship:
    accounts: Mapping[str, Account] = field(default_factory=dict)  # by the commits' addresses, where GitHub knows one
    signers: tuple[Signer, ...] = ()  # those who may be among them, of any version
    employees: frozenset[str] = frozenset()  # whom a company's agreement covers
    were_all_looked_up: bool = True
