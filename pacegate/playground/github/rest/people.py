"""REST routes for users, organisation members, teams and collaborators."""

from flask import Blueprint, g, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github import render
from pacegate.playground.github.graph.people import sees_members
from pacegate.playground.github.rest.common import NO_CONTENT, REPO, caller, hub, paged, repository_at
from pacegate.playground.github.state import Account, Refusal, Repository, not_found

routes = Blueprint("people", __name__)

# The lowest role that has each permission.
_ROLE_WITH = {"pull": "read", "triage": "triage", "push": "write", "maintain": "admin", "admin": "admin"}


def _sees_members_of(organization: str) -> bool:
    return sees_members(hub(), caller(), organization)


def _collaborator(repository: Repository, person: Account) -> render.Json:
    permissions = {permission: repository.grants(person, role) for permission, role in _ROLE_WITH.items()}
    name = hub().faults.custom_roles.get(person.login.lower(), repository.role(person))
    return render.account(person) | {"role_name": name, "permissions": permissions}


@routes.get("/user")
def user() -> ResponseReturnValue:
    if (token := caller()).permissions is not None:
        raise Refusal(403, "Resource not accessible by integration")
    return render.account(token.account) | {"user_view_type": "private"}


@routes.get("/user/repos")
def own_repositories() -> ResponseReturnValue:
    if (token := caller()).permissions is not None:
        raise Refusal(403, "Resource not accessible by integration")
    listed = [
        hub().view(each).repository()
        | {"permissions": {name: each.grants(token.account, role) for name, role in _ROLE_WITH.items()}}
        for each in hub().repositories.values()
        if each.grants(token.account, "read")
    ]
    return paged(listed)


@routes.get("/orgs/<organization>/members/<login>")
def membership(organization: str, login: str) -> ResponseReturnValue:
    if not _sees_members_of(organization):
        return "", 302, {"Location": f"{hub().api_url}/orgs/{organization}/public_members/{login}"}
    if (organization.lower(), login.lower()) not in hub().members:
        raise not_found()
    return NO_CONTENT


@routes.get("/orgs/<organization>/public_members/<login>")
def public_membership(organization: str, login: str) -> ResponseReturnValue:
    caller()
    if (organization.lower(), login.lower()) not in hub().public_members:
        raise not_found()
    return NO_CONTENT


@routes.get("/users/<login>")
def profile(login: str) -> ResponseReturnValue:
    caller()
    if (person := hub().accounts.get(login.lower())) is None:
        raise not_found()
    return render.account(person) | {"email": hub().public_addresses.get(person), "user_view_type": "public"}


@routes.get("/orgs/<organization>/teams")
def teams(organization: str) -> ResponseReturnValue:
    if not _sees_members_of(organization):
        raise Refusal(403, "Must be a member of the organization to list its teams.")
    return paged([render.team(slug) for owner, slug in sorted(hub().teams) if owner == organization.lower()])


@routes.get("/orgs/<organization>/teams/<slug>/members")
def team_members(organization: str, slug: str) -> ResponseReturnValue:
    team = hub().teams.get((organization.lower(), slug.lower()))
    if not _sees_members_of(organization) or team is None:
        raise not_found()
    return paged([render.account(hub().account(login)) for login in sorted(team)])


@routes.get(f"{REPO}/collaborators")
def collaborators(owner: str, name: str) -> ResponseReturnValue:
    repository = repository_at(owner, name)
    if g.token.permissions is None and not repository.grants(g.token.account, "write"):
        raise Refusal(403, "Must have push access to view repository collaborators.")
    if (least := _ROLE_WITH.get(request.args.get("permission", "pull"))) is None:
        raise Refusal(422, "Validation Failed: permission is not included in the list")
    people = (each for each in hub().accounts.values() if each.type == "User")
    return paged([_collaborator(repository, person) for person in people if repository.grants(person, least)])


@routes.get(f"{REPO}/collaborators/<login>")
def is_collaborator(owner: str, name: str, login: str) -> ResponseReturnValue:
    repository, person = repository_at(owner, name), hub().accounts.get(login.lower())
    if person is None or not repository.grants(person, "read"):
        raise not_found()
    return NO_CONTENT


@routes.get(f"{REPO}/collaborators/<login>/permission")
def permission(owner: str, name: str, login: str) -> ResponseReturnValue:
    repository, person = repository_at(owner, name), hub().accounts.get(login.lower())
    if person is None:
        raise Refusal(404, f"{login} is not a user")
    role = repository.role(person)
    role = "read" if role == "none" and not repository.private else role
    user = _collaborator(repository, person)
    user["permissions"]["pull"] = role != "none"
    name = user["role_name"] if repository.grants(person, "read") else role
    return {"permission": "read" if role == "triage" else role, "role_name": name, "user": user}
