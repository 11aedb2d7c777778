"""Reads the accounts behind a commit, and their organisations and addresses, for the CLA and DCO checks."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused, Unavailable, unless_missing
from pacegate_bot.github.permissions import exists
from pacegate_bot.github.queries import ask_repository, nodes_of
from pacegate_bot.model.cla import Attribution
from pacegate_bot.model.facts import Account


def read_attribution(remote: Remote, sha: str) -> Attribution:
    """Returns the accounts of a commit's authors and co-authors, and of its signer if the signature is valid."""
    if (commit := ask_repository(remote, "Attribution", {"sha": sha}).data["object"]) is None:
        raise Unavailable(f"GitHub does not show the commit {sha} yet")
    known = (each for each in nodes_of(commit["authors"]) if each["email"] and each["user"])
    signature = commit["signature"]
    return Attribution(
        {each["email"].lower(): _account(each["user"]) for each in known},
        (_account(signature["signer"]), signature["email"].lower())
        if signature and signature["isValid"] and signature["signer"]
        else None,
    )


def _account(user: Mapping[str, Any]) -> Account:
    return Account(user["login"].lower(), user["databaseId"])


def is_member(remote: Remote, organization: str, login: str) -> bool:
    """Whether `login` is in an organisation. Only public members are visible, unless it owns this repository."""
    if organization == remote.repository.owner.lower():
        return exists(remote, f"/orgs/{organization}/members/{quote(login, safe='')}")
    try:
        return exists(remote, f"/orgs/{organization}/public_members/{quote(login, safe='')}")
    except Refused as refusal:
        if refusal.status != 403:  # an IP allow list refuses any request with a token, even for public data
            raise
        return False


def public_address(remote: Remote, login: str) -> str:
    """Returns the mail address on a user's profile, or "". GitHub shows only verified addresses there."""
    return str(unless_missing(lambda: remote.get(f"/users/{quote(login, safe='')}").data["email"]) or "").lower()
