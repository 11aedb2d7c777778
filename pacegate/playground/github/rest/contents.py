"""The REST route that reads files without a clone."""

import base64

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github.rest.common import REPO, hub, require, visible_at
from pacegate.playground.github.state import DEFAULT_BRANCH, not_found

routes = Blueprint("contents", __name__)

_SIZE_LIMIT = 1024 * 1024
_LINE_LENGTH = 60


def _wrapped(content: bytes) -> str:
    text = base64.b64encode(content).decode()
    return "".join(f"{text[start : start + _LINE_LENGTH]}\n" for start in range(0, len(text), _LINE_LENGTH))


@routes.get(f"{REPO}/contents/<path:path>")
@routes.get(f"{REPO}/contents/")
def contents(owner: str, name: str, path: str = "") -> ResponseReturnValue:
    repository = visible_at(owner, name)
    if repository.private:  # a public one is open even to an App that is not installed on it
        require(repository, "contents", "read")
    bare = hub().bares[repository.full_name]
    if (found := bare.find(request.args.get("ref", DEFAULT_BRANCH), path)) is None:
        raise not_found()
    if found.type == "tree":
        return [
            {"type": "dir" if kind == "tree" else "file", "name": entry, "path": f"{path}/{entry}".lstrip("/")}
            for entry, kind in bare.listing(found.sha).items()
        ]
    is_small = len(found.content) <= _SIZE_LIMIT
    return {
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "url": f"{hub().api_url}/repos/{repository.full_name}/contents/{path}",
        "sha": found.sha,
        "size": len(found.content),
        "encoding": "base64" if is_small else "none",
        "content": _wrapped(found.content) if is_small else "",
    }
