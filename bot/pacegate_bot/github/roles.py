"""Reads people's roles in a repository: one person's by REST, or many people's in one query."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import unless_missing
from pacegate_bot.github.queries import ask_about_each, ask_repository
from pacegate_bot.model.facts import Access

_PERMISSIONS = {"admin": Access.ADMIN, "push": Access.WRITE, "triage": Access.TRIAGE}
_IN_GRAPHQL = {"ADMIN": Access.ADMIN, "MAINTAIN": Access.WRITE, "WRITE": Access.WRITE, "TRIAGE": Access.TRIAGE}


def read_role(remote: Remote, login: str) -> Access:
    path = f"collaborators/{quote(login, safe='')}"
    if (answer := unless_missing(lambda: remote.get(f"{path}/permission").data)) is None:
        return Access.NONE
    permissions = (answer.get("user") or {}).get("permissions") or {}
    match answer["permission"]:
        case "admin":
            return Access.ADMIN
        case "write":
            return Access.WRITE
        case "read" if permissions.get("triage") or answer.get("role_name") == "triage":
            return Access.TRIAGE
        case "read" if remote.repository.private or unless_missing(lambda: remote.get(path)) is not None:
            return Access.READ  # in a public repository everybody reads, collaborator or not
    return Access.NONE


def read_roles(remote: Remote, logins: Sequence[str]) -> dict[str, Access]:
    """Reads many people's roles by GraphQL, in one request per 100."""
    roles = dict.fromkeys(logins, Access.NONE)
    for login, found in ask_about_each(logins, lambda rest: ask_repository(remote, "Roles", {"login": [*rest]}).data):
        for edge in filter(None, (found or {}).get("edges") or ()):
            if edge["node"]["login"].lower() == login:
                roles[login] = _IN_GRAPHQL.get(edge["permission"], Access.READ)
    return roles


def list_roles(remote: Remote) -> dict[str, Access]:
    """Lists all collaborators' roles, 100 a request. With a base permission, that is the whole organisation."""
    return {each["login"].lower(): _highest(each["permissions"]) for each in remote.listed("collaborators")}


def _highest(permissions: Mapping[str, Any]) -> Access:
    """Derives the role from `permissions`, since `role_name` may be a custom role."""
    return next((access for name, access in _PERMISSIONS.items() if permissions.get(name)), Access.READ)
