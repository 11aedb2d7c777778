"""Reads who is in a team: a page of its members, all of them, or only whether certain people are."""

from collections.abc import Sequence
from dataclasses import dataclass

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import QueryFailed, Refused
from pacegate_bot.github.payloads import Node
from pacegate_bot.github.queries import ask_about_each, nodes_of

Membership = tuple[str, str]  # a team as org/slug, and a login


@dataclass(frozen=True)
class TeamPage:
    logins: frozenset[str]
    is_whole: bool


def read_first_page(remote: Remote, team: str) -> TeamPage | None:
    """Reads a team's first 100 members. Returns None if it is unreadable or belongs to another organisation."""
    organization, _, slug = team.partition("/")
    if organization != remote.repository.owner.lower() or not slug.strip("."):
        return None
    try:
        page = remote.get(_members_path(team), {"per_page": 100})
    except Refused as refusal:
        if refusal.is_missing or refusal.status == 403:
            return None
        raise
    return TeamPage(frozenset(each["login"].lower() for each in page.data), not page.has_next_page)


def read_all_members(remote: Remote, team: str) -> frozenset[str]:
    return frozenset(each["login"].lower() for each in remote.listed(_members_path(team)))


def _members_path(team: str) -> str:
    organization, _, slug = team.partition("/")
    return f"/orgs/{organization}/teams/{slug}/members"


def search_memberships(remote: Remote, wanted: Sequence[Membership]) -> dict[Membership, bool]:
    """Checks memberships by GraphQL. Omits those it cannot decide: all, if the token may not query teams."""

    def ask(rest: Sequence[Membership]) -> Node:
        lists = {"team": [team.partition("/")[2] for team, _ in rest], "login": [login for _, login in rest]}
        found: Node = remote.graphql("Memberships", {"organization": remote.repository.owner, **lists}).data
        return found["organization"] or {}

    settled = {}
    try:
        for (team, login), node in ask_about_each(wanted, ask):
            # It is a search, so the page may be full of people whose logins or names merely contain this login.
            is_found = node and login in {each["login"].lower() for each in nodes_of(node["members"])}
            if node and (is_found or not node["members"]["pageInfo"]["hasNextPage"]):
                settled[team, login] = bool(is_found)
    except QueryFailed:
        pass
    return settled
