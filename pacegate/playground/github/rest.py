"""The REST routes."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, current_app, g, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github import render
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.state import (
    App,
    CheckRun,
    CommitStatus,
    Pull,
    Refusal,
    Repository,
    Text,
    Token,
    not_found,
)

routes = Blueprint("rest", __name__)

_REPO = "/repos/<owner>/<name>"
_ISSUE = f"{_REPO}/issues/<int:number>"
_NO_CONTENT = "", 204
_CHECK_TEXT_LIMIT = 65_535


def hub() -> Hub:
    current: Hub = current_app.config["HUB"]
    return current


def bearer() -> str:
    return request.headers.get("Authorization", "").rpartition(" ")[2]


def caller(resource: str = "core") -> Token:
    token = hub().authenticate(bearer())
    g.headers = hub().faults.spend(token.account.login, resource, hub().now())
    return token


def _repository(owner: str, name: str, permission: str = "metadata", level: str = "read") -> Repository:
    g.token = caller()
    repository = hub().visible_repository(g.token, f"{owner}/{name}")
    _require(repository, permission, level)
    return repository


def _require(repository: Repository, permission: str, level: str) -> None:
    token: Token = g.token
    is_installed = repository.id in token.repository_ids
    if token.permissions is not None and not (is_installed and token.permissions.get(permission) in (level, "write")):
        raise Refusal(403, "Resource not accessible by integration")


def _conversation(owner: str, name: str, number: int) -> Conversation:
    return _for_writing(_repository(owner, name), number)


def _for_writing(repository: Repository, number: int) -> Conversation:
    if (issue := repository.issues.get(number)) is None:
        raise not_found()
    _require(repository, "pull_requests" if isinstance(issue, Pull) else "issues", "write")
    return Conversation(hub(), repository, issue)


def _comment(owner: str, name: str, comment_id: int) -> tuple[Conversation, Text]:
    repository = _repository(owner, name)
    for issue in repository.issues.values():
        if text := next((each for each in issue.comments if each.id == comment_id), None):
            return _for_writing(repository, issue.number), text
    raise not_found()


def _field(name: str) -> Any:
    if (value := (request.get_json(force=True, silent=True) or {}).get(name)) is None:
        raise Refusal(422, f'Invalid request: "{name}" wasn\'t supplied')
    return value


def _page(items: Sequence[Any], key: str | None = None) -> ResponseReturnValue:
    size = min(request.args.get("per_page", 30, int), 100, hub().faults.page_size)
    page = request.args.get("page", 1, int)
    shown = list(items[(page - 1) * size : page * size])
    following = f"{request.base_url}?{urlencode({**request.args, 'page': page + 1})}"
    headers = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
    return ({"total_count": len(items), key: shown} if key else shown), headers


def _app() -> App:
    return hub().authenticate_app(bearer())


@routes.get("/user")
def user() -> ResponseReturnValue:
    if (token := caller()).permissions is not None:
        raise Refusal(403, "Resource not accessible by integration")
    return render.account(token.account) | {"user_view_type": "private"}


@routes.get("/app")
def app_itself() -> ResponseReturnValue:
    app = _app()
    return {"id": app.id, "slug": app.account.login.removesuffix("[bot]"), "permissions": app.permissions}


@routes.get("/app/installations")
def installations() -> ResponseReturnValue:
    return _page([{"id": _app().installation_id, "suspended_at": None}])


@routes.get(f"{_REPO}/installation")
def installation(owner: str, name: str) -> ResponseReturnValue:
    app, repository = _app(), hub().repositories.get(f"{owner}/{name}".lower())
    if repository is None or repository.id not in app.repository_ids:
        raise not_found()
    return {"id": app.installation_id}


@routes.post("/app/installations/<int:installation_id>/access_tokens")
def access_token(installation_id: int) -> ResponseReturnValue:
    app, asked = _app(), request.get_json(force=True, silent=True) or {}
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
    return _page([hub().view(each).repository() for each in own], "repositories")


@routes.get("/orgs/<organization>/members/<login>")
def membership(organization: str, login: str) -> ResponseReturnValue:
    token = caller()
    is_insider = (organization.lower(), token.account.login.lower()) in hub().members
    if not is_insider and "members" not in (token.permissions or ()):
        return "", 302, {"Location": f"{hub().api_url}/orgs/{organization}/public_members/{login}"}
    if (organization.lower(), login.lower()) not in hub().members:
        raise not_found()
    return _NO_CONTENT


@routes.get(f"{_REPO}/collaborators/<login>")
def collaborator(owner: str, name: str, login: str) -> ResponseReturnValue:
    repository, person = _repository(owner, name), hub().accounts.get(login.lower())
    if person is None or not repository.grants(person, "read"):
        raise not_found()
    return _NO_CONTENT


@routes.get(f"{_REPO}/collaborators/<login>/permission")
def permission(owner: str, name: str, login: str) -> ResponseReturnValue:
    repository, person = _repository(owner, name), hub().accounts.get(login.lower())
    if person is None:
        raise Refusal(404, f"{login} is not a user")
    role = repository.role(person)
    role = "read" if role == "none" and not repository.private else role
    return {"permission": "read" if role == "triage" else role, "role_name": role, "user": render.account(person)}


@routes.get(f"{_REPO}/labels")
def labels(owner: str, name: str) -> ResponseReturnValue:
    return _page([render.label(each) for each in _repository(owner, name, "issues").labels.values()])


@routes.get(f"{_REPO}/issues")
def issues(owner: str, name: str) -> ResponseReturnValue:
    repository, state = _repository(owner, name, "issues"), request.args.get("state", "open")
    listed = (hub().view(repository).issue(each) for each in reversed(repository.issues.values()))
    creator = request.args.get("creator", "").lower()
    return _page(
        [each for each in listed if state in ("all", each["state"]) and creator in ("", each["user"]["login"].lower())]
    )


@routes.post(f"{_REPO}/issues")
def open_issue(owner: str, name: str) -> ResponseReturnValue:
    repository = _repository(owner, name, "issues", "write")
    opened = Conversation.open_issue(
        hub(), repository, g.token.account, _field("title"), request.get_json().get("body", "")
    )
    return hub().view(repository).issue(opened.issue), 201


@routes.post(f"{_ISSUE}/labels")
def add_labels(owner: str, name: str, number: int) -> ResponseReturnValue:
    conversation = _conversation(owner, name, number)
    for label in _field("labels"):
        conversation.add_label(g.token.account, label)
    return [render.label(each) for each in conversation.issue.labels]


@routes.delete(f"{_ISSUE}/labels/<path:label>")
def remove_label(owner: str, name: str, number: int, label: str) -> ResponseReturnValue:
    conversation = _conversation(owner, name, number)
    if "/" in request.environ["RAW_URI"].partition("/labels/")[2]:
        raise not_found()  # a slash in a name must be encoded
    conversation.remove_label(g.token.account, label)
    return [render.label(each) for each in conversation.issue.labels]


@routes.route(f"{_ISSUE}/assignees", methods=["POST", "DELETE"])
def assignees(owner: str, name: str, number: int) -> ResponseReturnValue:
    conversation, is_adding = _conversation(owner, name, number), request.method == "POST"
    for login in _field("assignees"):
        (conversation.assign if is_adding else conversation.unassign)(g.token.account, login)
    return hub().view(conversation.repository).issue(conversation.issue), 201 if is_adding else 200


@routes.post(f"{_ISSUE}/comments")
def post_comment(owner: str, name: str, number: int) -> ResponseReturnValue:
    conversation = _conversation(owner, name, number)
    hub().faults.spend_on_content(g.token.account.login, hub().now())
    text = conversation.comment(g.token.account, _field("body"))
    return hub().view(conversation.repository).comment(conversation.issue, text), 201


@routes.patch(f"{_REPO}/issues/comments/<int:comment_id>")
def edit_comment(owner: str, name: str, comment_id: int) -> ResponseReturnValue:
    conversation, text = _comment(owner, name, comment_id)
    conversation.edit(g.token.account, text, _field("body"))
    return hub().view(conversation.repository).comment(conversation.issue, text)


@routes.delete(f"{_REPO}/issues/comments/<int:comment_id>")
def delete_comment(owner: str, name: str, comment_id: int) -> ResponseReturnValue:
    conversation, text = _comment(owner, name, comment_id)
    conversation.erase(g.token.account, text)
    return _NO_CONTENT


def _require_commit(repository: Repository, sha: str) -> None:
    if not hub().bares[repository.full_name].has_commit(sha):
        raise Refusal(422, f"No commit found for SHA: {sha}")


@routes.post(f"{_REPO}/statuses/<sha>")
def post_status(owner: str, name: str, sha: str) -> ResponseReturnValue:
    repository, state, sent = (
        _repository(owner, name, "statuses", "write"),
        _field("state"),
        request.get_json(force=True),
    )
    if g.token.permissions is None and not repository.grants(g.token.account, "write"):
        raise not_found()
    _require_commit(repository, sha)
    context, description = sent.get("context", "default"), sent.get("description")
    if state not in ("error", "failure", "pending", "success"):
        raise Refusal(422, "Validation Failed: state is not included in the list")
    if description and (len(description) > 140 or max(description) > "\uffff"):
        raise Refusal(422, "Validation Failed: description is too long or has 4-byte Unicode")
    if sum((each.sha, each.context) == (sha, context) for each in repository.statuses) >= 1000:
        raise Refusal(422, "Validation Failed: this SHA and context has reached the maximum number of statuses")
    status = CommitStatus(hub().new_id(), sha, context, state, description, sent.get("target_url"))
    repository.statuses.append(status)
    hub().emit(repository, "status", g.token.account, sha=sha, **render.status(status))
    return render.status(status), 201


def _checks_of(owner: str, name: str) -> tuple[Repository, App]:
    repository, app = _repository(owner, name, "checks", "write"), hub().app
    if app is None or g.token.permissions is None:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    return repository, app


def _fill(run: CheckRun) -> None:
    sent = request.get_json(force=True)
    if sent.get("status") == "completed" and not sent.get("conclusion"):
        raise Refusal(422, 'Invalid request: "conclusion" wasn\'t supplied')
    if any(len(sent.get("output", {}).get(part, "").encode()) > _CHECK_TEXT_LIMIT for part in ("summary", "text")):
        raise Refusal(422, "Invalid request: only 65535 characters are allowed")
    for name in sent.keys() & {"external_id", "status", "conclusion", "details_url", "output"}:
        setattr(run, name, sent[name])
    if run.conclusion:
        run.status = "completed"


@routes.post(f"{_REPO}/check-runs")
def create_check_run(owner: str, name: str) -> ResponseReturnValue:
    repository, app = _checks_of(owner, name)
    run = CheckRun(hub().new_id(), app.id, _field("head_sha"), _field("name"), f"{hub().url}/apps/{app.id}")
    _require_commit(repository, run.head_sha)
    _fill(run)
    repository.check_runs.append(run)
    hub().emit(repository, "check_run", app.account, action="created", check_run=render.check_run(run))
    return render.check_run(run), 201


@routes.patch(f"{_REPO}/check-runs/<int:run_id>")
def update_check_run(owner: str, name: str, run_id: int) -> ResponseReturnValue:
    repository, _ = _checks_of(owner, name)
    if (run := next((each for each in repository.check_runs if each.id == run_id), None)) is None:
        raise not_found()
    _fill(run)
    return render.check_run(run)


@routes.get(f"{_REPO}/commits/<sha>/check-runs")
def check_runs(owner: str, name: str, sha: str) -> ResponseReturnValue:
    runs = [
        run
        for run in _repository(owner, name, "checks").check_runs
        if run.head_sha == sha
        and request.args.get("check_name", run.name) == run.name
        and request.args.get("app_id", run.app_id, int) == run.app_id
    ]
    if request.args.get("filter") != "all":
        runs = list({run.name: run for run in runs}.values())
    return _page([render.check_run(run) for run in reversed(runs)], "check_runs")
