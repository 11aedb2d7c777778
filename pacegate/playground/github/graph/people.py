"""GraphQL nodes for collaborators and teams."""

from typing import Any

from pacegate.playground.github.access import Token
from pacegate.playground.github.graph.nodes import Nodes, actor, forbidden, page_of
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.render import Json
from pacegate.playground.github.state import Account


class PeopleNodes(Nodes):
    def _collaborators(self, info: Any, login: str | None = None, affiliation: str = "ALL", **paging: Any) -> Json:
        repository, hub = self.view.repo, self.hub
        if self.token.permissions is None and not repository.grants(self.token.account, "write"):
            raise forbidden()
        asked = hub.accounts.values() if login is None else filter(None, [hub.accounts.get(login.lower())])
        people = [each for each in asked if each.type == "User" and repository.grants(each, "read")]
        if affiliation == "OUTSIDE":
            organization = repository.owner.login.lower()
            people = [each for each in people if (organization, each.login.lower()) not in hub.members]

        def edge(person: Account) -> Json:
            return {"node": actor(person), "permission": repository.role(person).upper()}

        page = self._connection(people, edge)(info, **paging)
        return page | {"edges": page["nodes"], "nodes": [each["node"] for each in page["nodes"]]}


def sees_members(hub: Hub, token: Token, organization: str) -> bool:
    if token.installed_on:
        return token.installed_on.login.lower() == organization.lower() and "members" in (token.permissions or ())
    return (organization.lower(), token.account.login.lower()) in hub.members


def organization_node(hub: Hub, token: Token, organization: Account) -> Json:
    name = organization.login.lower()

    def team(_: Any, slug: str) -> Json | None:
        if (logins := hub.teams.get((name, slug.lower()))) is None or not sees_members(hub, token, name):
            return None

        def members(info: Any, query: str = "", membership: str = "ALL", **paging: Any) -> Json:
            """List the members. `query` is a substring search, and no team here has child teams."""
            found = [hub.account(login) for login in logins if query.lower() in login]
            return page_of(found, lambda person: actor(person) or {}, hub.faults.page_size, info, **paging)

        return {"members": members}

    return (actor(organization) or {}) | {"team": team}
