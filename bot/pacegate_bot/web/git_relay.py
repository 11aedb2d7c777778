"""Relays a job's git and Git LFS fetches to GitHub, so that a personal token never leaves the service.

The routes lie below the runner API, which authenticates each call. There is none for pushing or uploading.
"""

from collections.abc import Callable
from contextlib import ExitStack
from threading import BoundedSemaphore
from typing import Any

import requests
from flask import Blueprint, Response, abort, g, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import Forbidden
from werkzeug.routing import BaseConverter

from pacegate_bot.github.errors import GitHubError
from pacegate_bot.github.fetches import LFS_JSON, Fetches
from pacegate_bot.github.submodules import allowed_submodule
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.scopes import covers
from pacegate_bot.service.service import Service
from pacegate_bot.store.jobs import JobLease

STREAM_LIMIT = 8  # half of a web process's threads, so that heartbeats and webhooks always find one

_REPOSITORY = "/jobs/<int(max=9223372036854775807):job_id>/git/<int(max=2147483647):lease>/<name:owner>/<name:name>"
_GIT_HEADERS = ("Accept", "Content-Type", "Content-Encoding", "Git-Protocol", "User-Agent")
_BLOCK_SIZE = 256 * 1024
_STALL_SECONDS = 120.0  # for a runner to take one block
_NOT_ALLOWED = """Pacegate does not fetch {other} for a job of {own}.
A private submodule must be readable by the pull request's author and by everyone who can read {own}.
The bot's account needs write access to it to check that, and the runner's token must serve it.
"""


class _Name(BaseConverter):
    """An owner's or a repository's name."""

    regex = r"(?!\.{1,3}(?:git)?(?:/|$))[A-Za-z0-9._-]{1,104}"


class _LargeFile(BaseModel):
    oid: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=0)


class _Batch(BaseModel):
    operation: str = Field(pattern="^download$")
    objects: list[_LargeFile] = Field(max_length=1000)


def address(lease: JobLease) -> str:
    """Returns the path of a job's relay, relative to the runner API's root."""
    return f"/jobs/{lease.job_id}/git/{lease.counter}/"


def routes(service: Service) -> Blueprint:
    blueprint = Blueprint("git_relay", __name__)
    blueprint.record_once(lambda state: state.app.url_map.converters.update(name=_Name))
    streams = BoundedSemaphore(STREAM_LIMIT)

    def fetches_for(job_id: int, lease: int, owner: str, name: str) -> Fetches:
        repository = _allowed(service, JobLease(job_id, lease, g.token_id), f"{owner}/{name.removesuffix('.git')}")
        g.clone_url = repository.clone_url
        return Fetches(repository, service.github.credentials.token(repository))

    def relayed(fetch: Callable[[], requests.Response]) -> Response:
        if not streams.acquire(blocking=False):
            return _text(429, "Pacegate is relaying other fetches.\n", {"Retry-After": "2"})
        with ExitStack() as stack:
            stack.callback(streams.release)
            _limit_stalls()
            answer = stack.enter_context(fetch())
            if answer.status_code != 200:
                return _text(502, f"GitHub answered Pacegate with status {answer.status_code}.\n")
            response = Response(answer.iter_content(_BLOCK_SIZE), content_type=answer.headers.get("Content-Type"))
            response.headers["Cache-Control"] = "no-store"
            response.call_on_close(stack.pop_all().close)
            return response

    @blueprint.errorhandler(403)
    def forbidden(error: Forbidden) -> Response:
        return _text(403, error.description)

    @blueprint.errorhandler(GitHubError)
    def github_failed(error: GitHubError) -> Response:
        return _text(502, f"GitHub did not answer Pacegate: {error}\n")

    @blueprint.get(f"{_REPOSITORY}/info/refs")
    def references(**route: Any) -> Response:
        if request.args.get("service") != "git-upload-pack":
            raise Forbidden("Pacegate relays only fetches.\n")
        return relayed(lambda: fetches_for(**route).references(_git_headers()))

    @blueprint.post(f"{_REPOSITORY}/git-upload-pack")
    def pack(**route: Any) -> Response:
        return relayed(lambda: fetches_for(**route).pack(request.get_data(), _git_headers()))

    @blueprint.post(f"{_REPOSITORY}/info/lfs/objects/batch")
    def large_files(**route: Any) -> ResponseReturnValue:
        fetches = fetches_for(**route)
        try:
            batch = _Batch.model_validate_json(request.get_data())
        except ValidationError:
            return {"message": "Pacegate relays only downloads"}, 422, {"Content-Type": LFS_JSON}
        located = fetches.locate_large_files([each.model_dump() for each in batch.objects])
        return {"objects": [_for_the_runner(fetches, each) for each in located]}, {"Content-Type": LFS_JSON}

    @blueprint.get(f"{_REPOSITORY}/info/lfs/objects/<name:oid>/<int:size>")
    def large_file(oid: str, size: int, **route: Any) -> Response:
        def download() -> requests.Response:
            fetches = fetches_for(**route)
            located = fetches.locate_large_files([{"oid": oid, "size": size}])
            if not located or (action := _download_action(located[0])) is None:
                abort(404)
            return fetches.large_file(action)

        return relayed(download)

    return blueprint


def _allowed(service: Service, lease: JobLease, full_name: str) -> Repository:
    """Returns the named repository if the job may fetch it. A missing one gets the same 403 as a forbidden one."""
    job = service.store.jobs.checkout_of(lease)
    own = job.repository
    if service.github.credentials.needs_relay:
        if full_name.lower() == own.full_name.lower():
            return own
        if job.has_submodules or job.has_lfs:  # .lfsconfig may name another repository
            other = allowed_submodule(service.github.at(own), service.cache, full_name, job.author)
            if other and (not other.private or (job.has_submodules and covers(job.scope, other.full_name))):
                return other
    raise Forbidden(_NOT_ALLOWED.format(other=full_name, own=own.full_name))


def _for_the_runner(fetches: Fetches, located: dict[str, Any]) -> dict[str, Any]:
    """Rewrites an LFS object for the runner. A download that needs credentials is routed through this relay."""
    if (action := _download_action(located)) and not fetches.is_self_contained(action):
        action = {"href": f"{g.clone_url}/info/lfs/objects/{located['oid']}/{located['size']}"}
    outcome = {"authenticated": True, "actions": {"download": action}} if action else {"error": located.get("error")}
    return {"oid": located["oid"], "size": located.get("size", 0), **outcome}


def _download_action(located: dict[str, Any]) -> dict[str, Any] | None:
    action: dict[str, Any] | None = (located.get("actions") or {}).get("download")
    return action


def _limit_stalls() -> None:
    """Sets a socket timeout, or a runner that stops reading would occupy a server thread forever."""
    if connection := request.environ.get("gunicorn.socket") or request.environ.get("werkzeug.socket"):
        connection.settimeout(_STALL_SECONDS)


def _git_headers() -> dict[str, str]:
    return {name: request.headers[name] for name in _GIT_HEADERS if name in request.headers}


def _text(status: int, text: str, headers: dict[str, str] | None = None) -> Response:
    """Builds a plain-text response, which git prints to the job's log."""
    return Response(text, status, headers, mimetype="text/plain")
