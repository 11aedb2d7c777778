"""Reads the objects that several answers and webhooks share."""

from collections.abc import Mapping
from typing import Any

from bot.model.facts import GHOST, Repository


def repository_from(payload: Mapping[str, Any], installation_id: int | None) -> Repository:
    return Repository(
        id=int(payload["id"]),
        full_name=payload["full_name"],
        clone_url=payload.get("clone_url") or f"{payload['html_url']}.git",
        html_url=payload["html_url"],
        private=bool(payload["private"]),
        owned_by_organization=payload["owner"].get("type") == "Organization",
        installation_id=installation_id,
    )


def login_of(actor: Mapping[str, Any] | None) -> str:
    """GraphQL drops a bot's suffix, which would let a person of the same name pass for it."""
    if actor is None:
        return GHOST
    login: str = actor["login"].lower()
    return f"{login.removesuffix('[bot]')}[bot]" if actor["__typename"] == "Bot" else login
