"""The REST route that submits a review."""

from flask import Blueprint, g
from flask.typing import ResponseReturnValue

from pacegate.playground.github.render import node_id
from pacegate.playground.github.rest.common import REPO, conversation_at, required, sent
from pacegate.playground.github.state import Refusal

routes = Blueprint("reviews", __name__)

_STATES = {"APPROVE": "APPROVED", "COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}


@routes.post(f"{REPO}/pulls/<int:number>/reviews")
def submit_review(owner: str, name: str, number: int) -> ResponseReturnValue:
    """Submit a review. The stand-in has no pending reviews, and spreads inline comments over the changed files."""
    conversation, fields = conversation_at(owner, name, number), sent()
    if (state := _STATES.get(required("event"))) is None:
        raise Refusal(422, "Validation Failed: event is not included in the list")
    inline = [each["body"] for each in fields.get("comments", ())]
    review = conversation.review(g.token.account, state, fields.get("body", ""), inline, fields.get("commit_id", ""))
    return {"id": review.id, "node_id": node_id(review), "state": state, "commit_id": review.commit}
