"""Builds a `Pull` from a pull request's GraphQL node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.github.payloads import Node, login_of
from pacegate_bot.github.queries import nodes_of
from pacegate_bot.model.facts import Pull, Status, Thread

_NO_ASSOCIATION = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR")  # a first-timer often reads as NONE


def head_commit(pull: Node) -> Node | None:
    commits = (each["commit"] for each in nodes_of(pull["commits"]))
    return next((commit for commit in commits if commit["oid"] == pull["headRefOid"]), None)


def outline(node: Node) -> Pull:
    """Builds a `Pull` from the few fields that a sweep queries."""
    status = (head_commit(node) or {}).get("status")
    return Pull(
        head_sha=node["headRefOid"],
        base_ref=node["baseRefName"],
        # baseRefOid can lag behind the branch, so it is used only once the branch is gone.
        base_sha=node["baseRef"]["target"]["oid"] if node["baseRef"] else node["baseRefOid"],
        fork_owner=login_of(node["headRepositoryOwner"]) if node.get("isCrossRepository") else None,
        statuses={
            each["context"]: Status(each["state"].lower(), each["description"] or "")
            for each in (status["contexts"] if status else ())
        },
    )


def whole_pull(node: Node, threads: Sequence[Node]) -> Pull:
    return replace(
        outline(node),
        head_ref=node["headRefName"],
        synced_base_sha=node["baseRefOid"],
        is_draft=node["isDraft"],
        node_id=node["id"],
        is_queued=node["isInMergeQueue"],
        requested=frozenset(requested(node)),
        requested_teams=sum(each["__typename"] == "Team" for each in _reviewers(node)),
        unresolved_threads=tuple(
            Thread(thread["path"], login_of(last["author"]), datetime.fromisoformat(last["createdAt"]), last["url"])
            for thread in threads
            if not thread["isResolved"]
            for last in nodes_of(thread["comments"]) or [node]
        ),
        is_by_a_contributor=node["authorAssociation"] not in _NO_ASSOCIATION,
        review_decision=node["reviewDecision"] and node["reviewDecision"].lower(),
        is_merged=node["merged"],
        merge_commit=node["mergeCommit"] and node["mergeCommit"]["oid"],
        is_stacked=node.get("stack") is not None,
    )


def _reviewers(pull: Node) -> list[Node]:
    """Returns the requested reviewers. GitHub gives null for a team that the bot may not see."""
    return [request["requestedReviewer"] or {"__typename": "Team"} for request in nodes_of(pull["reviewRequests"])]


def requested(pull: Node) -> Iterator[str]:
    return (login_of(each) for each in _reviewers(pull) if each["__typename"] == "User")
