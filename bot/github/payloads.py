"""Reads the objects that REST answers and webhooks share."""

from collections.abc import Mapping
from typing import Any

from bot.model.facts import Repository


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
