"""Read-only checks that GraphQL's batched lookups of roles and team members agree with the REST API."""

from pacegate.doctor.probe.context import NOBODY, Probe
from pacegate.doctor.probe.report import Differs, Measured, Untried
from pacegate_bot.github.errors import QueryFailed, Refused
from pacegate_bot.github.roles import read_role, read_roles
from pacegate_bot.github.teams import read_first_page, search_memberships
from pacegate_bot.model.facts import Access
from pacegate_runner.figures import counted

_MOST_TEAMS = 10  # to look through for one that has members


def access(probe: Probe) -> str:
    listed = probe.remote.get("collaborators", {"per_page": 100, "permission": "push"}).data
    if not (writers := {each["login"].lower(): _listed_role(each["permissions"]) for each in listed}):
        raise Untried("needs a collaborator with write access")
    first = min(writers)
    if read_role(probe.remote, first) != writers[first]:
        raise Differs("a collaborator has another role when asked for by login than in the list")
    try:
        roles = read_roles(probe.remote, [*writers, NOBODY])
    except QueryFailed as error:
        return Measured(f"GraphQL returns no roles, so Pacegate lists every collaborator instead: {probe.quote(error)}")
    if roles != writers | {NOBODY: Access.NONE}:
        raise Differs("GraphQL gives other roles than REST")
    return f"REST and GraphQL agree on {counted(len(writers), 'collaborator')}, and on a nonexistent login"


def _listed_role(permissions: dict[str, bool]) -> Access:
    return Access.ADMIN if permissions["admin"] else Access.WRITE


def teams(probe: Probe) -> str:
    team, members = _team_with_members(probe)
    wanted = {(team, login): login in members for login in (*sorted(members), NOBODY)}
    settled = search_memberships(probe.remote, [*wanted])
    if wrong := sum(is_member != wanted[each] for each, is_member in settled.items()):
        raise Differs(f"the search of a team's members contradicts their list for {counted(wrong, 'login')}")
    if unsettled := len(wanted) - len(settled):
        return Measured(
            f"the search of a team's members leaves {unsettled} of {len(wanted)} logins open, "
            "so Pacegate lists large teams instead, a hundred members a request"
        )
    return f"a search finds {counted(len(members), 'member')} of a team, as listed, and not a nonexistent login"


def _team_with_members(probe: Probe) -> tuple[str, frozenset[str]]:
    """Return a team that has members, as org/slug, and the first page of its members."""
    repository = probe.remote.repository
    if not repository.owned_by_organization:
        raise Untried("needs a repository of an organisation")
    try:
        listed = probe.remote.get(f"/orgs/{repository.owner}/teams", {"per_page": _MOST_TEAMS}).data
    except Refused as refusal:
        if refusal.is_missing or refusal.status == 403:
            raise Untried("needs a credential that may read the organisation's teams") from refusal
        raise
    for team in (f"{repository.owner}/{each['slug']}".lower() for each in listed):
        if (page := read_first_page(probe.remote, team)) and page.logins:
            return team, page.logins
    raise Untried("needs a team with members, which the probe would only read")
