"""REST routes for the App, its webhook, its installations and its tokens."""

from flask import Blueprint, g, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github import render
from pacegate.playground.github.access import App, Installation
from pacegate.playground.github.rest.common import REPO, bearer, caller, hub, paged, repository_at, sent
from pacegate.playground.github.state import Refusal, not_found

routes = Blueprint("apps", __name__)


def _app() -> App:
    return hub().authenticate_app(bearer())


def _described(app: App) -> render.Json:
    return {
        "id": app.id,
        "slug": app.vendor.slug,
        "client_id": app.client_id,
        "owner": render.account(app.owner),
        "html_url": hub().page_of(app),
        "permissions": app.permissions,
        "events": list(app.events),
    }


@routes.get("/app")
def app_itself() -> ResponseReturnValue:
    return _described(_app())


@routes.post("/app-manifests/<code>/conversions")
def convert_manifest(code: str) -> ResponseReturnValue:
    """Exchange a manifest's code for the App's secrets. It needs no credentials, and works once."""
    app, found = hub().app, hub().manifest_codes.pop(code, None)
    if app is None or found is None or found[1] <= hub().now():
        raise not_found()
    secrets = {"pem": found[0], "client_secret": app.client_secret, "webhook_secret": hub().hooks.secret or None}
    return _described(app) | secrets, 201


@routes.get("/app/hook/config")
def hook_config() -> ResponseReturnValue:
    _app()
    if (hooks := hub().hooks).url is None:
        raise not_found()
    config = {"url": hooks.url, "content_type": "form" if hooks.as_form else "json", "insecure_ssl": "0"}
    return config | ({"secret": "********"} if hooks.secret else {})


def _outcome(status: int | None) -> str:
    if status is None:
        return "failed to connect to host"
    return "OK" if status < 300 else f"Invalid HTTP Response: {status}"


@routes.get("/app/hook/deliveries")
def deliveries() -> ResponseReturnValue:
    """List the first page of deliveries, newest first."""
    _app()
    listed = [
        {
            "id": number,
            "guid": event.delivery_id,
            "delivered_at": render.timestamp(event.raised_at),
            "event": event.name,
            "status": _outcome(status),
            "status_code": status or 502,
        }
        for number, (event, status) in enumerate(hub().hooks.delivered, start=1)
    ]
    return listed[::-1][: min(request.args.get("per_page", 30, int), 100)]


@routes.get(REPO)
def repository_itself(owner: str, name: str) -> ResponseReturnValue:
    if not bearer():  # the one route here that is also served without credentials
        return hub().view(hub().visible_repository(None, f"{owner}/{name}")).repository()
    repository = repository_at(owner, name)
    roles = {"admin": "admin", "push": "write", "pull": "read"}
    rights = {right: repository.grants(g.token.account, role) for right, role in roles.items()}
    return hub().view(repository).repository() | {"permissions": rights}


def _installation(app: App, each: Installation) -> render.Json:
    below = f"/organizations/{each.account.login}" if each.account.type == "Organization" else ""
    return {
        "id": each.id,
        "account": render.account(each.account),
        "html_url": f"{hub().url}{below}/settings/installations/{each.id}",
        "permissions": app.granted(each),
        "suspended_at": each.suspended_at and render.timestamp(each.suspended_at),
    }


@routes.get("/app/installations")
def installations() -> ResponseReturnValue:
    app = _app()
    return paged([_installation(app, each) for each in app.installations.values()])


@routes.get(f"{REPO}/installation")
def installation(owner: str, name: str) -> ResponseReturnValue:
    app, repository = _app(), hub().named(f"{owner}/{name}")
    if repository is None or (found := app.installation_of(repository)) is None:
        raise not_found()
    return _installation(app, found)


@routes.post("/app/installations/<int:installation_id>/access_tokens")
def access_token(installation_id: int) -> ResponseReturnValue:
    app, asked = _app(), sent()
    if (found := next((each for each in app.installations.values() if each.id == installation_id), None)) is None:
        raise not_found()
    if found.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    granted, own_ids = app.granted(found), {each.id for each in hub().repositories_in(app, found)}
    permissions = {"metadata": "read"} | (asked.get("permissions") or granted)
    repository_ids = set(asked.get("repository_ids") or own_ids)
    if repository_ids - own_ids or any(granted.get(k) not in (v, "write") for k, v in permissions.items()):
        raise Refusal(422, "The permissions or repositories requested are not granted to this installation.")
    token, expires_at = hub().installation_token(app, found.account, permissions, repository_ids)
    return {"token": token, "expires_at": render.timestamp(expires_at), "permissions": permissions}, 201


@routes.get("/installation/repositories")
def installed_repositories() -> ResponseReturnValue:
    own = filter(caller().is_for, hub().repositories.values())
    return paged([hub().view(each).repository() for each in own], "repositories")
