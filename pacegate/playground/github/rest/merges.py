"""The REST route that merges a pull request."""

from flask import Blueprint, g
from flask.typing import ResponseReturnValue

from pacegate.playground.github.mergeability import BASE_MODIFIED, IN_PROGRESS, NOT_MERGEABLE, Mergeability
from pacegate.playground.github.merges import Merges
from pacegate.playground.github.rest.common import REPO, hub, repository_at, sent
from pacegate.playground.github.state import Pull, Refusal, not_found

routes = Blueprint("merges", __name__)


@routes.put(f"{REPO}/pulls/<int:number>/merge")
def merge(owner: str, name: str, number: int) -> ResponseReturnValue:
    repository, asked = repository_at(owner, name, "contents", "write"), sent()
    if not isinstance(pull := repository.issues.get(number), Pull):
        raise not_found()
    Mergeability(hub(), repository, pull).check_merge()
    tip = Merges(hub(), repository).merge(
        g.token.account,
        pull,
        asked.get("merge_method", "merge"),
        sha=asked.get("sha"),
        title=asked.get("commit_title"),
        message=asked.get("commit_message"),
    )
    roughness = hub().roughness
    if roughness.refused_after_merging and roughness.chance.random() < roughness.refused_after_merging:
        raise Refusal(405, roughness.chance.choice((NOT_MERGEABLE, IN_PROGRESS, BASE_MODIFIED)))
    return {"sha": tip, "merged": True, "message": "Pull Request successfully merged"}
