"""Helpers for all REST routes: authentication, permissions, request bodies and pagination."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeVar
from urllib.parse import urlencode

from flask import current_app, g, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github.access import Token
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.state import NOT_ACCESSIBLE, Issue, Pull, Refusal, Repository, not_found

REPO = "/repos/<owner>/<name>"
ISSUE = f"{REPO}/issues/<int:number>"
NO_CONTENT = "", 204

IssueT = TypeVar("IssueT", bound=Issue)


def hub() -> Hub:
    current: Hub = current_app.config["HUB"]
    return current


def bearer() -> str:
    return request.headers.get("Authorization", "").rpartition(" ")[2]


def caller(resource: str = "core", cost: int = 1) -> Token:
    token = hub().authenticate(bearer(), is_graphql=resource == "graphql")
    g.headers = hub().faults.spend(token.rate_limit_key, resource, hub().now(), cost)
    if token.scopes is not None:
        g.headers |= {"X-OAuth-Scopes": ", ".join(token.scopes)}
    return token


def visible_at(owner: str, name: str) -> Repository:
    """Authenticate the caller and return the repository. A former name redirects to the repository's id."""
    g.token = caller()
    repository = hub().visible_repository(g.token, f"{owner}/{name}")
    if repository.full_name.lower() != f"{owner}/{name}".lower():
        rest = request.environ["RAW_URI"].partition(f"/repos/{owner}/{name}")[2]
        location = f"{hub().api_url}/repositories/{repository.id}{rest}"
        raise Refusal(301 if request.method == "GET" else 307, "Moved Permanently", {"Location": location})
    return repository


def repository_at(owner: str, name: str, permission: str = "metadata", level: str = "read") -> Repository:
    repository = visible_at(owner, name)
    require(repository, permission, level)
    return repository


def require(repository: Repository, permission: str, level: str) -> None:
    if not g.token.permits(repository, permission, level):
        raise Refusal(403, NOT_ACCESSIBLE)


def conversation_at(owner: str, name: str, number: int) -> Conversation:
    return conversation_in(repository_at(owner, name), number, "write")


def conversation_in(repository: Repository, number: int, level: str) -> Conversation:
    if (issue := repository.issues.get(number)) is None:
        raise not_found()
    require(repository, "pull_requests" if isinstance(issue, Pull) else "issues", level)
    return Conversation(hub(), repository, issue)


def sent() -> dict[str, Any]:
    return request.get_json(force=True, silent=True) or {}


def required(name: str) -> Any:
    if (value := sent().get(name)) is None:
        raise Refusal(422, f'Invalid request: "{name}" wasn\'t supplied')
    return value


def in_order(issues: Iterable[IssueT]) -> list[IssueT]:
    by_time = attrgetter("updated_at" if request.args.get("sort") == "updated" else "created_at", "number")
    return sorted(issues, key=by_time, reverse=request.args.get("direction") != "asc")


def paged(items: Sequence[Any], key: str | None = None) -> ResponseReturnValue:
    size = min(request.args.get("per_page", 30, int), 100, hub().faults.page_size)
    page = request.args.get("page", 1, int)
    shown = list(items[(page - 1) * size : page * size])
    following = f"{request.base_url}?{urlencode({**request.args, 'page': page + 1})}"
    headers = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
    return ({"total_count": len(items), key: shown} if key else shown), headers
