"""Reads and caches people's roles in a repository, and their team memberships.

Only the logins that a reconcile asks about are read, so the cost does not grow with the organisation. A team of more
than one page is represented by a sample (its first page, from which reviewers are chosen) and by those of the requested
logins who are members.
"""

import re
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import QueryFailed, Refused
from pacegate_bot.github.roles import list_roles, read_role, read_roles
from pacegate_bot.github.teams import Membership, TeamPage, read_all_members, read_first_page, search_memberships
from pacegate_bot.model.facts import GHOST, Access, Person

_LOGIN = re.compile(r"[\w.-]{1,100}", re.ASCII)  # not a bot, a team or an address


@dataclass(frozen=True)
class Team:
    certain: frozenset[str]  # all members of a small team; of a large one, those who were asked about
    sample: frozenset[str] | None = None  # other members of a large one


class Permissions:
    """Looks up roles and teams. Cache keys include `epoch`, which rises with each webhook that changes access.

    A reconcile that bypasses the cache passes an empty `cache`. Samples of large teams still come from the worker's
    `shared` cache, which is safe because nobody in a sample has given a grant.
    """

    def __init__(self, cache: ResponseCache, remote: Remote, epoch: int, shared: ResponseCache | None = None) -> None:
        self._cache = cache
        self._shared = shared or cache
        self._remote = remote
        self._key = remote.repository.id, remote.repository.owner, epoch
        self.found_stale_entry = False  # GitHub contradicted the cache, so a webhook was lost

    def look_up(self, login: str, *, bypass_cache: bool) -> Person:
        key = "person", *self._key, login
        return self._cache.get(key, partial(self._read_person, login), bypass_cache=bypass_cache)

    def _read_person(self, login: str) -> Person:
        """Reads a role by REST. REST and GraphQL can disagree on read access, so each is compared only with itself."""
        if not _is_a_person(login):
            return Person(login)
        access, repository = read_role(self._remote, login), self._remote.repository
        if (before := self._cache.peek(("person", *self._key, login))) and before[0].access != access:
            self.found_stale_entry = True
        if access >= Access.WRITE:
            self._store(self._cache, ("role", *self._key, login), access)
            return Person(login, access)  # membership matters only to trust, which write access already gives
        if (cached := self._cache.peek(("role", *self._key, login))) and cached[0] != access:
            self._read_roles(self._cache, [login])
        membership = f"/orgs/{repository.owner}/members/{quote(login, safe='')}"
        return Person(login, access, repository.owned_by_organization and exists(self._remote, membership))

    def roles(self, logins: Iterable[str], samples: Iterable[str] = ()) -> dict[str, Access]:
        """Returns each login's role, including NONE. Those in `samples` may come from the shared cache."""
        if self._shared is self._cache:
            return self._roles(self._cache, {*logins, *samples})
        return self._roles(self._shared, set(samples)) | self._roles(self._cache, set(logins))

    def _roles(self, cache: ResponseCache, logins: set[str]) -> dict[str, Access]:
        cached = {login: cache.peek(("role", *self._key, login)) for login in sorted(filter(_is_a_person, logins))}
        missing = [login for login, role in cached.items() if role is None]
        return {login: role[0] for login, role in cached.items() if role} | self._read_roles(cache, missing)

    def _read_roles(self, cache: ResponseCache, logins: list[str]) -> dict[str, Access]:
        try:
            found = read_roles(self._remote, logins)
        except QueryFailed:  # this server or this token has no such query
            listed = list_roles(self._remote)
            found = {login: listed.get(login, Access.NONE) for login in logins}
        for login, role in found.items():
            self._store(cache, ("role", *self._key, login), role)
        return found

    def teams(self, names: Collection[str], logins: Collection[str], fresh: Collection[str]) -> dict[str, Team]:
        """Returns the teams that can be read. Membership is exact for `logins`, and bypasses the cache for `fresh`."""
        pages = {name: page for name in sorted(names) if (page := self._first_page(name, bypass_cache=bool(fresh)))}
        people = sorted(filter(_is_a_person, logins))
        wanted = [(name, login) for name, page in pages.items() if not page.is_whole for login in people]
        is_in = self._memberships(wanted, fresh)
        return {
            name: Team(page.logins)
            if page.is_whole
            else Team(frozenset(login for login in people if is_in[name, login]), page.logins.difference(logins))
            for name, page in pages.items()
        }

    def all_members(self, team: str) -> frozenset[str]:
        """Returns all of a team's members, for a larger sample. It takes one request per 100."""
        return self._shared.get(("whole team", *self._key, team), partial(read_all_members, self._remote, team))

    def _first_page(self, team: str, *, bypass_cache: bool) -> TeamPage | None:
        key = "team", *self._key, team
        shared: tuple[TeamPage | None] | None = self._shared.peek(key)
        if shared and shared[0] and not shared[0].is_whole:
            return shared[0]
        cached: tuple[TeamPage | None] | None = self._cache.peek(key)
        if cached and not bypass_cache:
            return cached[0]
        self._store(self._cache, key, page := read_first_page(self._remote, team))
        if page and not page.is_whole:
            self._shared.put(key, page)
        return page

    def _memberships(self, wanted: list[Membership], fresh: Collection[str]) -> dict[Membership, bool]:
        cached = {each: self._cache.peek(("member", *self._key, each)) for each in wanted}
        known = {each: answer[0] for each, answer in cached.items() if answer and each[1] not in fresh}
        missing = [each for each in wanted if each not in known]
        settled = search_memberships(self._remote, missing)
        listed = {team: read_all_members(self._remote, team) for team in {t for t, _ in set(missing) - set(settled)}}
        for team, login in missing:
            known[team, login] = login in listed[team] if team in listed else settled[team, login]
            self._store(self._cache, ("member", *self._key, (team, login)), known[team, login])
        return known

    def _store(self, cache: ResponseCache, key: Hashable, answer: Any) -> None:
        if (before := cache.peek(key)) and before[0] != answer:
            self.found_stale_entry = True
        cache.put(key, answer)


def _is_a_person(login: str) -> bool:
    return login != GHOST and bool(_LOGIN.fullmatch(login))


def exists(remote: Remote, path: str) -> bool:
    try:
        remote.get(path)
    except Refused as refusal:
        # A 302 means that we may not see the organisation's private members.
        if refusal.is_missing or refusal.status == 302:
            return False
        raise
    return True
