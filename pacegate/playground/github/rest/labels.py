"""The REST route that deletes one of a repository's labels."""

from flask import Blueprint, g
from flask.typing import ResponseReturnValue

from pacegate.playground.github.rest.common import NO_CONTENT, REPO, repository_at
from pacegate.playground.github.state import not_found

routes = Blueprint("labels", __name__)


@routes.delete(f"{REPO}/labels/<path:label>")
def delete_label(owner: str, name: str, label: str) -> ResponseReturnValue:
    """Delete a label, and remove it from every issue and pull request."""
    repository = repository_at(owner, name, "issues", "write")
    repository.require(g.token.account, "write")
    if (deleted := repository.labels.pop(label.lower(), None)) is None:
        raise not_found()
    for issue in repository.issues.values():
        issue.labels = [each for each in issue.labels if each != deleted]
    return NO_CONTENT
