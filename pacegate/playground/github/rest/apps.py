"""An App, its installation and its tokens."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from pacegate.playground.github import render
from pacegate.playground.github.rest.common import REPO, bearer, caller, hub, paged, sent
from pacegate.playground.github.state import App, Refusal, not_found

routes = Blueprint("apps", __name__)


def _app() -> App:
    return hub().authenticate_app(bearer())


@routes.get("/app")
def app_itself() -> ResponseReturnValue:
    app = _app()
    return {"id": app.id, "slug": app.account.login.removesuffix("[bot]"), "permissions": app.permissions}


@routes.get("/app/installations")
def installations() -> ResponseReturnValue:
    return paged([{"id": _app().installation_id, "suspended_at": None}])


@routes.get(f"{REPO}/installation")
def installation(owner: str, name: str) -> ResponseReturnValue:
    app, repository = _app(), hub().repositories.get(f"{owner}/{name}".lower())
    if repository is None or repository.id not in app.repository_ids:
        raise not_found()
    return {"id": app.installation_id}


@routes.post("/app/installations/<int:installation_id>/access_tokens")
def access_token(installation_id: int) -> ResponseReturnValue:
    app, asked = _app(), sent()
    if installation_id != app.installation_id:
        raise not_found()
    permissions = {"metadata": "read"} | (asked.get("permissions") or app.permissions)
    repository_ids = set(asked.get("repository_ids") or app.repository_ids)
    if repository_ids - app.repository_ids or any(
        app.permissions.get(k) not in (v, "write") for k, v in permissions.items()
    ):
        raise Refusal(422, "The permissions or repositories requested are not granted to this installation.")
    token, expires_at = hub().installation_token(app, permissions, repository_ids)
    return {"token": token, "expires_at": render.timestamp(expires_at), "permissions": permissions}, 201


@routes.get("/installation/repositories")
def installed_repositories() -> ResponseReturnValue:
    token = caller()
    own = (each for each in hub().repositories.values() if each.id in token.repository_ids)
    return paged([hub().view(each).repository() for each in own], "repositories")
