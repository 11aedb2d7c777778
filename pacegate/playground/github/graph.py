"""The GraphQL endpoint: real execution of the schema beside this file, over the hub's state."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLScalarType,
    GraphQLSchema,
    assert_object_type,
    build_schema,
    execute_sync,
    parse,
    validate,
)

from pacegate.playground.github.hub import Hub
from pacegate.playground.github.merge_queue import MergeQueue
from pacegate.playground.github.render import Json, View, comment_node_id, timestamp
from pacegate.playground.github.reviews import Reviews
from pacegate.playground.github.state import (
    DEFAULT_BRANCH,
    NOT_ACCESSIBLE,
    Account,
    CheckRun,
    CheckSuite,
    CommitStatus,
    Issue,
    Pull,
    Queue,
    QueueEntry,
    Refusal,
    Repository,
    Review,
    Rules,
    Text,
    TimelineEvent,
    Token,
)

_EVENTS_SHOWN_ON_PULLS = ("push", "pull_request", "pull_request_review", "pull_request_target", "deployment")


@cache
def schema(*, enterprise: bool = False) -> GraphQLSchema:
    built = build_schema(files(__package__).joinpath("schema.graphql").read_text())
    # GitHub declares these ids as Int, and sends them although they have outgrown its 32 bits.
    wide = GraphQLScalarType("WideInt")
    wide.name = "Int"
    for name in ("CheckRun", "Workflow", "WorkflowRun"):
        assert_object_type(built.type_map[name]).fields["databaseId"].type = wide
    if enterprise:
        del assert_object_type(built.type_map["PullRequest"]).fields["stack"]
    return built


@cache
def _checked(query: str, enterprise: bool) -> DocumentNode:
    if errors := validate(schema(enterprise=enterprise), document := parse(query)):
        raise errors[0]
    return document


def answer(hub: Hub, token: Token, sent: Json) -> Json:
    """Errors come with status 200, beside whatever data could be read."""
    try:
        document = _checked(sent["query"], hub.enterprise)
    except GraphQLError as error:
        return {"errors": [error.formatted]}
    root, served = _Root(hub, token), schema(enterprise=hub.enterprise)
    result = execute_sync(served, document, root, None, sent.get("variables"), sent.get("operationName"))
    errors = [{"message": each.message, "path": each.path, **(each.extensions or {})} for each in result.errors or ()]
    return {"data": result.data} | ({"errors": errors} if errors else {})


def _missing(what: str) -> GraphQLError:
    return GraphQLError(f"Could not resolve to {what}.", extensions={"type": "NOT_FOUND"})


def _forbidden() -> GraphQLError:
    return GraphQLError(NOT_ACCESSIBLE, extensions={"type": "FORBIDDEN"})


def _actor(who: Account | None) -> Json | None:
    return {"__typename": who.type, "login": who.login.removesuffix("[bot]")} if who else None


def _progress(each: CheckRun | CheckSuite) -> Json:
    return {"status": each.status.upper(), "conclusion": each.conclusion and each.conclusion.upper()}


def _is_shown_on_pulls(suite: CheckSuite) -> bool:
    return suite.workflow_run is None or suite.workflow_run.event in _EVENTS_SHOWN_ON_PULLS


def _item_type(event: TimelineEvent) -> str:
    """LabeledEvent is asked for as LABELED_EVENT."""
    return re.sub(r"\B(?=[A-Z])", "_", event.kind).upper()


def _classic_protection(rules: Rules) -> Json:
    return {
        "requiresStatusChecks": bool(rules.checks),
        "requiresStrictStatusChecks": rules.strict,
        "requiresDeployments": bool(rules.deployments),
        "requiresApprovingReviews": rules.needs_pull_request,
        "requiredApprovingReviewCount": (rules.approvals or 0) if rules.needs_pull_request else None,
        "requiresCodeOwnerReviews": rules.code_owners,
        "requireLastPushApproval": False,
        "requiresConversationResolution": rules.resolved_conversations,
        "requiresLinearHistory": rules.linear_history,
        "requiresCommitSignatures": rules.signed_commits,
        "lockBranch": rules.locked,
    }


class _ReviewRequest(NamedTuple):
    id: int  # its place in the list, for the cursor
    name: str

    def node(self) -> Json:
        kind, field = ("Team", "combinedSlug") if "/" in self.name else ("User", "login")
        return {"requestedReviewer": {"__typename": kind, field: self.name}}


class _NumberedRef(NamedTuple):
    id: int  # its place in the list, for the cursor
    name: str


@dataclass(frozen=True)
class _Root:
    hub: Hub
    token: Token

    def repository(self, _: Any, owner: str, name: str) -> Json:
        try:
            repository = self.hub.visible_repository(self.token, f"{owner}/{name}")
        except Refusal:
            raise _missing(f"a Repository with the name '{owner}/{name}'") from None
        return self._graph(repository).repository()

    def node(self, _: Any, id: str) -> Json:
        if id.startswith("PR_"):
            repository, found = self._pull(id)
            return self._graph(repository).issue(found)
        for repository in self.hub.repositories.values():
            for pull in repository.issues.values():
                for review in pull.reviews if isinstance(pull, Pull) else ():
                    if id == f"PRR_{review.id}":
                        return self._graph(self.hub.visible_repository(self.token, repository.full_name)).review(
                            pull, review
                        )
        raise _missing(f"a node with the global id of '{id}'")

    def minimizeComment(self, _: Any, input: Json) -> Json:  # noqa: N802
        """No webhook tells of it."""
        for repository in self.hub.repositories.values():
            for issue in repository.issues.values():
                for text in (each for each in issue.comments if comment_node_id(each) == input["subjectId"]):
                    permission = "pull_requests" if isinstance(issue, Pull) else "issues"
                    is_entitled = self.token.permissions is not None or repository.grants(self.token.account, "write")
                    if not (is_entitled and self.token.permits(repository, permission, "write")):
                        raise _forbidden()
                    text.minimized_as = input["classifier"]
                    return {}
        raise _missing(f"a node with the global id of '{input['subjectId']}'")

    def enqueuePullRequest(self, _: Any, input: Json) -> Json:  # noqa: N802
        return self._queueing(input["pullRequestId"], partial(MergeQueue.enqueue, sha=input.get("expectedHeadOid")))

    def dequeuePullRequest(self, _: Any, input: Json) -> Json:  # noqa: N802
        return self._queueing(input["id"], MergeQueue.dequeue)

    def _queueing(self, node_id: str, act: Callable[[MergeQueue, Account, Pull], None]) -> Json:
        repository, pull = self._pull(node_id)
        if not self.token.permits(repository, "contents", "write"):
            raise _forbidden()
        try:
            act(MergeQueue(self.hub, repository, pull.base_ref), self.token.account, pull)
        except Refusal as refusal:
            raise GraphQLError(str(refusal), extensions={"type": "UNPROCESSABLE"}) from None
        return {}

    def _pull(self, node_id: str) -> tuple[Repository, Pull]:
        for repository in self.hub.repositories.values():
            for pull in repository.issues.values():
                if isinstance(pull, Pull) and node_id == f"PR_{pull.id}":
                    return self.hub.visible_repository(self.token, repository.full_name), pull
        raise _missing(f"a node with the global id of '{node_id}'")

    def _graph(self, repository: Repository) -> "_Graph":
        return _Graph(self.hub.view(self.hub.faults.stale.get(repository.id, repository)), self.token, self.hub)


@dataclass(frozen=True)
class _Graph:
    view: View
    token: Token
    hub: Hub

    def repository(self) -> Json:
        repository = self.view.repo
        pulls = [each for each in repository.issues.values() if isinstance(each, Pull)]
        issues = [each for each in repository.issues.values() if not isinstance(each, Pull)]

        def by_number(_: Any, number: int) -> Json:
            if number not in repository.issues:
                raise _missing(f"an issue or pull request with the number of {number}")
            return self.issue(repository.issues[number])

        def pulls_in(info: Any, states: Iterable[str] = ("OPEN", "CLOSED", "MERGED"), **paging: Any) -> Json:
            chosen = [pull for pull in pulls if pull.state.upper() in states]
            return self._connection(chosen, self.issue)(info, **paging)

        def issues_with(info: Any, states: Iterable[str] = ("OPEN", "CLOSED"), **arguments: Any) -> Json:
            since = arguments.pop("filterBy", {}).get("since")
            chosen = [issue for issue in issues if since is None or issue.updated_at >= datetime.fromisoformat(since)]
            chosen = [issue for issue in chosen if issue.state.upper() in states]
            if names := {name.lower() for name in arguments.pop("labels", ())}:
                chosen = [issue for issue in chosen if any(label.name.lower() in names for label in issue.labels)]
            return self._connection(chosen, self.issue)(info, **arguments)

        def queue(_: Any, branch: str = DEFAULT_BRANCH) -> Json | None:
            is_asked_for = any(each.merge_queue for each in repository.rules_for(branch))
            found = repository.queues.get(branch, Queue(required=()) if is_asked_for else None)
            return self._queue(found) | {"id": f"MQ_{branch}"} if found else None

        return {
            "databaseId": repository.id,
            "mergeCommitAllowed": "merge" in repository.merge_methods,
            "rebaseMergeAllowed": "rebase" in repository.merge_methods,
            "squashMergeAllowed": "squash" in repository.merge_methods,
            "mergeQueue": queue,
            "defaultBranchRef": self._ref(DEFAULT_BRANCH),
            "issueOrPullRequest": by_number,
            "object": lambda _, oid: self._commit(oid),
            "pullRequests": pulls_in,
            "issues": issues_with,
            "refs": self._refs,
            "ref": lambda _, **given: self._ref(given["qualifiedName"].removeprefix("refs/heads/")),
        }

    def issue(self, issue: Issue) -> Json:
        node = self._text(issue, issue, "") | {
            "__typename": "Issue",
            "url": self.view.issue_url(issue),
            "number": issue.number,
            "title": issue.title,
            "assignees": self._connection(issue.assignees, lambda person: {"login": person.login}, 100),
            "milestone": issue.milestone and {"number": issue.milestone.number, "title": issue.milestone.title},
            "closed": not issue.is_open,
            "updatedAt": timestamp(issue.updated_at),
            "labels": self._connection(issue.labels, lambda label: {"name": label.name}, 100),
            "comments": self._connection(
                issue.comments, lambda text: self._text(issue, text, "issuecomment-") | {"id": comment_node_id(text)}
            ),
        }
        if not isinstance(issue, Pull):
            return node
        requests = [_ReviewRequest(*each) for each in enumerate(issue.requested, start=1)]
        last_sha = issue.head_sha if self.hub.faults.lists_head_last else issue.base_sha
        return node | {
            "__typename": "PullRequest",
            "id": f"PR_{issue.id}",
            "isDraft": issue.is_draft,
            "reviewDecision": lambda _: Reviews(self.hub, self.view.repo, issue).decision(),
            "isInMergeQueue": self.view.repo.queue_entry(issue) is not None,
            "mergeQueue": (queue := self.view.repo.queues.get(issue.base_ref)) and self._queue(queue),
            "merged": issue.is_merged,
            "mergeCommit": issue.merge_commit and self._commit(issue.merge_commit),
            "stack": issue.stack and {"number": issue.stack},
            "isCrossRepository": issue.head_repository != self.view.repo.full_name,
            "headRepositoryOwner": _actor(issue.head_owner),
            "headRefOid": issue.head_sha,
            "baseRefName": issue.base_ref,
            "baseRefOid": issue.base_sha,
            "baseRef": self._ref(issue.base_ref),
            "reviews": self._connection(issue.reviews, lambda review: self.review(issue, review)),
            "reviewRequests": self._connection(requests, _ReviewRequest.node, 100),
            "reviewThreads": self._connection(issue.threads, lambda text: {"isResolved": text.id in issue.resolved}),
            "timelineItems": self._timeline(issue),
            "commits": self._connection([issue], lambda pull: {"commit": self._commit(last_sha)}),  # the last only
        }

    def review(self, pull: Issue, review: Review) -> Json:
        return self._text(pull, review, "pullrequestreview-") | {
            "__typename": "PullRequestReview",
            "id": f"PRR_{review.id}",
            "state": review.state,
            "submittedAt": timestamp(review.created_at),
            "commit": self._commit(review.commit),
            "comments": self._connection(
                review.comments,
                lambda text: self._text(pull, text, "discussion_r") | {"originalCommit": self._commit(review.commit)},
            ),
        }

    def _timeline(self, pull: Pull) -> Callable[..., Json]:
        def resolve(info: Any, **arguments: Any) -> Json:
            types = arguments.pop("itemTypes", None)
            chosen = [event for event in pull.timeline if types is None or _item_type(event) in types]
            return self._connection(chosen, self._event)(info, **arguments)

        return resolve

    def _event(self, event: TimelineEvent) -> Json:
        return {
            "__typename": event.kind,
            "id": f"E_{event.id}",
            "createdAt": timestamp(event.created_at),
            "actor": _actor(event.actor),
            "label": event.label and {"name": event.label.name},
            "afterCommit": event.commit and self._commit(event.commit),
        }

    def _text(self, issue: Issue, text: Text, anchor: str) -> Json:
        return {
            "author": _actor(text.author),
            "body": text.body,
            "createdAt": timestamp(text.created_at),
            "lastEditedAt": text.edited_at and timestamp(text.edited_at),
            "fullDatabaseId": str(text.id),
            "url": self.view.text_url(issue, text, anchor),
        }

    def _ref(self, branch: str) -> Json | None:
        sha = self.view.repo.branches.get(branch)
        return {"name": branch, "target": self._commit(sha), **self._protection(branch)} if sha else None

    def _protection(self, branch: str) -> Json:
        """Classic protection only: the whole of it for an administrator, and for anyone what is enforced on them."""
        repository, token = self.view.repo, self.token
        if (rules := repository.classic_rules(branch)) is None:
            return {}
        fields = _classic_protection(rules)

        def whole(_: Any) -> Json | None:
            if not token.permits(repository, "administration", "read"):
                raise _forbidden()
            return fields if token.permissions is not None or repository.grants(token.account, "admin") else None

        enforced = None if repository.may_bypass(token.account, rules) else fields
        return {"branchProtectionRule": whole, "refUpdateRule": enforced}

    def _refs(self, info: Any, **arguments: Any) -> Json:
        """Their names come without the prefix."""
        prefix = arguments.pop("refPrefix").removeprefix("refs/heads/")
        names = sorted(name for name in self.view.repo.branches if name.startswith(prefix))

        def node(ref: _NumberedRef) -> Json:
            return (self._ref(ref.name) or {}) | {"name": ref.name.removeprefix(prefix)}

        return self._connection([_NumberedRef(*each) for each in enumerate(names, start=1)], node)(info, **arguments)

    def _queue(self, queue: Queue) -> Json:
        def node(entry: QueueEntry) -> Json:
            return {
                "position": queue.entries.index(entry) + 1,
                "baseCommit": self._commit(entry.base_sha) if entry.base_sha else None,
                "headCommit": self._commit(entry.group_sha) if entry.group_sha else None,
                "pullRequest": self.issue(entry.pull),
            }

        return {"entries": self._connection(queue.entries, node, 100)}

    def _commit(self, sha: str) -> Json:
        repository = self.view.repo

        def status(_: Any) -> Json | None:
            contexts = [self._context(each) for each in repository.latest_statuses(sha).values()]
            return {"contexts": contexts} if contexts else None

        def rollup(_: Any) -> Json | None:
            runs = [run for run in repository.check_runs if run.head_sha == sha and _is_shown_on_pulls(run.suite)]
            contexts = [*repository.latest_statuses(sha).values(), *runs]
            return {"contexts": self._connection(contexts, self._context)} if contexts else None

        def suites(info: Any, **paging: Any) -> Json:
            chosen = (suite for suite in repository.check_suites if suite.head_sha == sha)
            return self._connection(chosen, self._suite)(info, **paging)

        return {
            "__typename": "Commit",
            "oid": sha,
            "status": status,
            "statusCheckRollup": self._needing("checks", rollup),
            "checkSuites": self._needing("checks", suites),
        }

    def _context(self, each: CommitStatus | CheckRun) -> Json:
        if isinstance(each, CheckRun):
            fields = {"databaseId": each.id, "name": each.name, "checkSuite": self._suite(each.suite)}
            return {"__typename": "CheckRun", **fields, **_progress(each)}
        fields = {"context": each.context, "description": each.description, "state": each.state.upper()}
        return {"__typename": "StatusContext", **fields, "creator": _actor(each.creator)}

    def _suite(self, suite: CheckSuite) -> Json:
        node: Json = {
            "id": f"CS_{suite.id}",
            "app": {"databaseId": suite.vendor.id},
            "updatedAt": timestamp(suite.updated_at),
        }
        if run := suite.workflow_run:
            workflow = {"databaseId": run.workflow_id, "name": run.name}
            fields = {"databaseId": run.id, "event": run.event, "workflow": workflow}
            node["workflowRun"] = self._needing("actions", lambda _: fields)
        return node | _progress(suite)

    def _needing(self, permission: str, resolve: Callable[..., Json | None]) -> Callable[..., Json | None]:
        """Without the permission, the field of a private repository is null, with an error beside the data."""

        def guarded(info: Any, **arguments: Any) -> Json | None:
            if self.view.repo.private and not self.token.permits(self.view.repo, permission, "read"):
                raise _forbidden()
            return resolve(info, **arguments)

        return guarded

    def _connection(self, items: Iterable[Any], node: Callable[[Any], Json], size: int = 0) -> Callable[..., Json]:
        def resolve(info: Any, first: int | None = None, last: int | None = None, after: str | None = None) -> Json:
            if not 1 <= (asked := first or last or 0) <= 100:
                raise GraphQLError(f"`first` or `last` must be from 1 to 100 on the `{info.field_name}` connection.")
            rest = sorted((item for item in items if item.id > int(after or "0", 16)), key=lambda item: item.id)
            page = rest[: min(asked, size or self.hub.faults.page_size)] if first else rest[-asked:]
            is_cut = len(rest) > len(page)
            return {
                "nodes": [node(item) for item in page],
                "pageInfo": {
                    "hasNextPage": bool(first) and is_cut,
                    "hasPreviousPage": bool(after) or (not first and is_cut),
                    "endCursor": f"{page[-1].id:x}" if page else None,
                },
            }

        return resolve
