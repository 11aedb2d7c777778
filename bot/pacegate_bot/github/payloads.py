"""Parses the repository and account objects that appear in many API responses and webhooks."""

from collections.abc import Mapping
from typing import Any

from pacegate_bot.model.facts import GHOST, UNKNOWN_ACCOUNT, Account, Repository

Node = Mapping[str, Any]


def repository_from(payload: Node, installation_id: int | None) -> Repository:
    return Repository(
        id=int(payload["id"]),
        full_name=payload["full_name"],
        clone_url=payload.get("clone_url") or f"{payload['html_url']}.git",
        html_url=payload["html_url"],
        private=bool(payload["private"]),
        owned_by_organization=payload["owner"].get("type") == "Organization",
        installation_id=installation_id,
    )


def account_of(user: Node | None) -> Account:
    """Parses a user of a REST response or a webhook."""
    return UNKNOWN_ACCOUNT if user is None or (login := login_of(user)) == GHOST else Account(login, user["id"])


def login_of(account: Node | None) -> str:
    """Returns a lower-case login, with `[bot]` for every bot. GraphQL omits that suffix, and Copilot never has it."""
    kind = account and (account.get("__typename") or account.get("type"))
    if account is None or kind == "Mannequin":  # a placeholder from an import, named after a user of another site
        return GHOST
    login: str = account["login"].lower()
    return f"{login.removesuffix('[bot]')}[bot]" if kind == "Bot" else login
