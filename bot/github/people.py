"""Who has which access to a repository."""

from datetime import timedelta
from threading import Lock
from urllib.parse import quote

from cachetools import TTLCache

from bot.github.client import Remote
from bot.github.errors import Refused
from bot.model.clock import Clock
from bot.model.facts import GHOST, Access, Person

_LIFETIME = timedelta(minutes=5)


class People:
    def __init__(self, clock: Clock) -> None:
        self._lock = Lock()
        self._cache = TTLCache[tuple[int, int, str], Person](
            maxsize=10_000, ttl=_LIFETIME.total_seconds(), timer=lambda: clock().timestamp()
        )

    def look_up(self, remote: Remote, login: str, *, epoch: int, afresh: bool) -> Person:
        """`epoch` counts the webhooks that changed someone's access; each makes older answers unreachable."""
        key = remote.repository.id, epoch, login
        with self._lock:
            person = None if afresh else self._cache.get(key)
        if person is None:
            person = _read(remote, login)
            with self._lock:
                self._cache[key] = person
        return person


def _read(remote: Remote, login: str) -> Person:
    if login == GHOST or Person(login).is_bot:
        return Person(login)
    name = quote(login, safe="")
    access = _access(remote, name)
    # Membership matters only to trust, which write access already gives.
    could_be_member = access < Access.WRITE and remote.repository.owned_by_organization
    return Person(login, access, could_be_member and _exists(remote, f"/orgs/{remote.repository.owner}/members/{name}"))


def _access(remote: Remote, name: str) -> Access:
    try:
        answer = remote.get(f"collaborators/{name}/permission").data
    except Refused as refusal:
        if refusal.is_missing:
            return Access.NONE
        raise
    match answer["permission"], answer.get("role_name"):
        case "admin", _:
            return Access.ADMIN
        case "write", _:
            return Access.WRITE
        case "read", "triage":
            return Access.TRIAGE
        case "read", _ if remote.repository.private or _exists(remote, f"collaborators/{name}"):
            return Access.READ  # in a public repository everybody reads, collaborator or not
    return Access.NONE


def _exists(remote: Remote, path: str) -> bool:
    try:
        remote.get(path)
    except Refused as refusal:
        # A 302 means that we may not see the organisation's private members.
        if refusal.is_missing or refusal.status == 302:
            return False
        raise
    return True
