"""Reads a pull request or issue into a `Snapshot`: one query, plus one per extra page of comments or checks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from pacegate_bot.github.checks import read_external_ci
from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Unavailable, unless_missing
from pacegate_bot.github.long_comments import CommentTrimmer
from pacegate_bot.github.payloads import Node, login_of
from pacegate_bot.github.pulls import head_commit, whole_pull
from pacegate_bot.github.queries import all_nodes, ask_repository, nodes_of
from pacegate_bot.github.transport import Response
from pacegate_bot.model.facts import Event, EventKind, Medium, ReviewState, Snapshot, UserComment

_EVENT_KINDS = {
    "LabeledEvent": EventKind.LABELED,
    "UnlabeledEvent": EventKind.UNLABELED,
    "HeadRefForcePushedEvent": EventKind.FORCE_PUSHED,
    "ClosedEvent": EventKind.CLOSED,
    "BaseRefChangedEvent": EventKind.RETARGETED,
    "AutomaticBaseChangeSucceededEvent": EventKind.RETARGETED,
}


def read_snapshot(remote: Remote, number: int) -> Snapshot:
    answers: list[Response] = []
    trimmer = CommentTrimmer(remote.credentials.identity.login)

    def fetch(cursors: Mapping[str, str]) -> Node:
        answers.append(ask_repository(remote, "Snapshot", {"number": number, **cursors}))
        return trimmer.trimmed(answers[-1].data["issueOrPullRequest"])

    nodes = all_nodes(fetch, ("comments", "reviews", "reviewThreads"))
    repository, taken_at = answers[0].data, answers[0].date
    subject, name = repository["issueOrPullRequest"], repository["nameWithOwner"]
    # The reconcile would use the previous owner's defaults, teams and signatures. A sweep records the new name.
    if name.partition("/")[0].lower() != remote.repository.owner.lower():
        raise Unavailable(f"{remote.repository.full_name} has moved to {name}")
    if any(later.data["issueOrPullRequest"].get("headRefOid") != subject.get("headRefOid") for later in answers):
        raise Unavailable("the head moved while the pull request was being read")
    default_ref = repository["defaultBranchRef"]
    policy_ref = subject.get("baseRef") or default_ref
    pull, timeline = None, subject.get("timelineItems") or subject["issueEvents"]
    if subject["__typename"] == "PullRequest":
        # The snapshot has the first page of checks, unless the last commit that it lists is not the head.
        ci = read_external_ci(remote, subject["headRefOid"], head_commit(subject), answers[0].withheld)
        pull = replace(whole_pull(subject, nodes["reviewThreads"]), ci=ci)
    return Snapshot(
        number=number,
        is_open=not subject["closed"],
        author=login_of(subject["author"]),
        url=subject["url"],
        labels=frozenset(label["name"] for label in nodes_of(subject["labels"])),
        comments=(
            _comment(Medium.DESCRIPTION, subject),
            *(_comment(Medium.COMMENT, comment) for comment in nodes["comments"]),
            *(each for review in nodes["reviews"] for each in _review_comments(remote, review, trimmer)),
        ),
        taken_at=taken_at,
        policy_sha=policy_ref["target"]["oid"] if policy_ref else None,
        pull=pull,
        default_sha=default_ref["target"]["oid"] if default_ref else None,
        title=subject["title"],
        assignees=frozenset(each["login"].lower() for each in nodes_of(subject["assignees"])),
        taken_by=remote.credentials.identity.login,
        events=tuple(map(_event, nodes_of(timeline))),
        has_older_events=timeline["pageInfo"]["hasPreviousPage"],
        has_milestone=subject["milestone"] is not None,
        updated_at=datetime.fromisoformat(subject["updatedAt"]),
    )


def is_open(remote: Remote, number: int) -> bool:
    return bool(unless_missing(lambda: read_snapshot(remote, number).is_open))


def _review_comments(remote: Remote, review: Node, trimmer: CommentTrimmer) -> Iterator[UserComment]:
    if review["state"] == "PENDING":  # a draft, visible only to the token's own user
        return
    yield _comment(
        Medium.REVIEW,
        {**review, "createdAt": review["submittedAt"] or review["createdAt"]},
        review_state=ReviewState(review["state"].lower()),
        reviewed_sha=review["commit"]["oid"] if review["commit"] else None,
    )

    def fetch(cursors: Mapping[str, str]) -> Node:
        if not cursors:
            return review
        return trimmer.trimmed(remote.graphql("InlineComments", {"review": review["id"], **cursors}).data["node"])

    for comment in all_nodes(fetch, ("comments",))["comments"]:
        # A reply carries the commit of its thread, which says nothing of what its author saw.
        commit = None if comment["replyTo"] else comment["originalCommit"]
        yield _comment(Medium.INLINE, comment, reviewed_sha=commit and commit["oid"])


def _comment(medium: Medium, node: Node, **review: Any) -> UserComment:
    return UserComment(
        medium=medium,
        id=int(node.get("fullDatabaseId") or 0),
        author=login_of(node["author"]),
        body=node["body"],
        at=datetime.fromisoformat(node["createdAt"]),
        url=node["url"],
        edited_at=node["lastEditedAt"] and datetime.fromisoformat(node["lastEditedAt"]),
        node_id=node.get("id"),
        author_id=(node["author"] or {}).get("databaseId"),
        **review,
    )


def _event(node: Node) -> Event:
    subject = node["label"]["name"] if "label" in node else (node.get("afterCommit") or {}).get("oid", "")
    kind = _EVENT_KINDS.get(node["__typename"], EventKind.OTHER)
    return Event(kind, login_of(node["actor"]), datetime.fromisoformat(node["createdAt"]), subject)
