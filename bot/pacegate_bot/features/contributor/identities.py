"""Matches a pull request's opener, commit authors and co-authors to GitHub accounts, for the CLA and the DCO."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pacegate_bot.features.contributor.trailers import CO_AUTHORED, Named, people_in
from pacegate_bot.model.commits import Commit, Signature
from pacegate_bot.model.facts import Account
from pacegate_bot.rules.context import RuleContext

LOOKUP_LIMIT = 100  # requests for each pull request, since anyone can fill one with addresses

_NOREPLY = re.compile(r"(?:(\d{1,15})\+)?([\w-]+(?:\[bot\])?)@users\.noreply\.([\w.-]+)", re.ASCII)


@dataclass
class Contributor:
    account: Account | None
    name: str  # the login, or else as the commit has it
    addresses: set[str] = field(default_factory=set)
    sha: str | None = None  # the first commit that names them; the opener may be in none


def as_named(signature: Signature) -> Named:
    return Named(signature.name.strip(), signature.address.strip().lower())


def account_at(context: RuleContext, address: str) -> Account | None:
    return context.authorship.accounts.get(address) or _from_noreply(context, address)


def _from_noreply(context: RuleContext, address: str) -> Account | None:
    """Read the account from a GitHub noreply address. Those of GitLab or Hugging Face may name someone else."""
    match = _NOREPLY.fullmatch(address)
    if not match or match[3] not in ("github.com", urlsplit(context.links.repository.html_url).hostname):
        return None
    return Account(match[2], int(match[1]) if match[1] else None)


def is_same_address(context: RuleContext, one: str, other: str) -> bool:
    """Whether the addresses are equal, or belong to the same account."""
    first, second = account_at(context, one), account_at(context, other)
    return bool(one) and (one == other or bool(first and second and first.is_same(second)))


def _credited(context: RuleContext) -> Iterator[tuple[Commit, Named]]:
    for commit in context.change.commits:
        yield from ((commit, each) for each in (as_named(commit.author), *people_in(commit.message, CO_AUTHORED)))


def needs_lookup(context: RuleContext) -> dict[str, str]:
    """Map each address that contains no account id to the newest commit that uses it."""
    newest = {each.address: commit.sha for commit, each in _credited(context) if each.address}
    return {each: sha for each, sha in newest.items() if not ((who := _from_noreply(context, each)) and who.id)}


def contributors(context: RuleContext) -> list[Contributor]:
    """Return everyone who contributed, once each, starting with the person who opened the pull request."""
    opener = Account(context.snapshot.author, context.snapshot.description.author_id)
    found: dict[object, Contributor] = {opener: Contributor(opener, opener.login)}
    for commit, each in _credited(context):
        account = account_at(context, each.address)
        key = (opener if account.is_same(opener) else account.id or account.login) if account else each.address or each
        person = found.setdefault(key, Contributor(account, account.login if account else str(each), sha=commit.sha))
        person.addresses |= {each.address} - {""}
    return list(found.values())
