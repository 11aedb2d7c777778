"""Whose accounts are behind a commit's addresses, and which company a person belongs to."""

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
    """GitHub counts co-authors among a commit's authors."""
    if (commit := ask_repository(remote, "Attribution", {"sha": sha}).data["object"]) is None:
        raise Unavailable(f"GitHub does not show the commit {sha} yet")
    known = (each for each in nodes_of(commit["authors"]) if each["email"] and each["user"])
    seal = commit["signature"]
    return Attribution(
        {each["email"].lower(): _account(each["user"]) for each in known},
        (_account(seal["signer"]), seal["email"].lower()) if seal and seal["isValid"] and seal["signer"] else None,
    )


def _account(user: Mapping[str, Any]) -> Account:
    return Account(user["login"].lower(), user["databaseId"])


def is_member(remote: Remote, organization: str, login: str) -> bool:
    """Of another organisation, only the members who say so in public can be seen."""
    if organization == remote.repository.owner.lower():
        return exists(remote, f"/orgs/{organization}/members/{quote(login, safe='')}")
    try:
        return exists(remote, f"/orgs/{organization}/public_members/{quote(login, safe='')}")
    except Refused as refusal:
        if refusal.status != 403:  # its IP allow list shuts out any request with a token, even for what is public
            raise
        return False


def public_address(remote: Remote, login: str) -> str:
    """A profile can show only a verified address."""
    return str(unless_missing(lambda: remote.get(f"/users/{quote(login, safe='')}").data["email"]) or "").lower()
