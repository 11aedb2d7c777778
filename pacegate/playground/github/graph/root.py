"""The root of the GraphQL schema: the top-level queries and the mutations."""

# ruff: noqa: N802

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from graphql import GraphQLError

from pacegate.playground.github.access import Token
from pacegate.playground.github.branches import Branches
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.graph.conversations import Graph
from pacegate.playground.github.graph.nodes import forbidden, missing
from pacegate.playground.github.graph.people import organization_node
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.merge_queue import MergeQueue
from pacegate.playground.github.render import Json, node_id
from pacegate.playground.github.state import Account, Issue, Label, Pull, Refusal, Repository, Review, Text

_REVIEW_STATES = {"APPROVE": "APPROVED", "COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}

Found = TypeVar("Found", bound=Repository | Text | Label)


@contextmanager
def _refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        kind = "FORBIDDEN" if refusal.status == 403 else "UNPROCESSABLE"
        raise GraphQLError(str(refusal), extensions={"type": kind}) from None


def _issue_containing(repository: Repository, text: Text) -> Issue:
    return next(issue for issue in repository.issues.values() if any(each is text for each in issue.texts()))


def _texts(repository: Repository) -> Iterator[Text]:
    return (text for issue in repository.issues.values() for text in issue.texts())


@dataclass(frozen=True)
class Root:
    hub: Hub
    token: Token

    def repository(self, _: Any, owner: str, name: str) -> Json:
        try:
            repository = self.hub.visible_repository(self.token, f"{owner}/{name}")
        except Refusal:
            raise missing(f"a Repository with the name '{owner}/{name}'") from None
        return self._graph(repository).repository()

    def organization(self, _: Any, login: str) -> Json:
        if (account := self.hub.accounts.get(login.lower())) is None or account.type != "Organization":
            raise missing(f"an Organization with the login of '{login}'")
        return organization_node(self.hub, self.token, account)

    def node(self, _: Any, id: str) -> Json:
        """Look up a pull request, an issue or a review by its global id."""
        repository, text = self._find(id, _texts)
        graph, issue = self._graph(repository), _issue_containing(repository, text)
        return graph.review(issue, text) if isinstance(text, Review) else graph.issue(issue)

    def createPullRequest(self, _: Any, input: Json) -> Json:
        repository, _ = self._find(input["repositoryId"], lambda each: [each])
        self._require(repository, "pull_requests")
        with _refusals_as_errors():
            words = input["title"], input.get("body", "")
            opened = Branches(self.hub, repository).propose(
                self.token.account, input["headRefName"], input["baseRefName"], *words, draft=input.get("draft", False)
            )
        return {"pullRequest": self._graph(repository).issue(opened.pull)}

    def addComment(self, _: Any, input: Json) -> Json:
        conversation = self._conversation(input["subjectId"])
        with _refusals_as_errors():
            text = conversation.comment(self.token.account, input["body"])
        return {"commentEdge": {"node": self._graph(conversation.repository).comment(conversation.issue, text)}}

    def addPullRequestReview(self, _: Any, input: Json) -> Json:
        conversation = self._conversation(input["pullRequestId"])
        with _refusals_as_errors():
            conversation.review(self.token.account, _REVIEW_STATES[input["event"]], input.get("body", ""))
        return {}

    def addLabelsToLabelable(self, _: Any, input: Json) -> Json:
        conversation = self._conversation(input["labelableId"])
        for label_id in input["labelIds"]:
            _, label = self._find(
                label_id, lambda each: each.labels.values() if each is conversation.repository else ()
            )
            with _refusals_as_errors():
                conversation.add_label(self.token.account, label.name)
        return {}

    def minimizeComment(self, _: Any, input: Json) -> Json:
        """Hide a comment. No webhook is sent."""
        repository, text = self._find(input["subjectId"], _texts)
        self._conversation(node_id(_issue_containing(repository, text)))
        with _refusals_as_errors():
            repository.require(self.token.account, "write")
        text.minimized_as = input["classifier"]
        return {}

    def enqueuePullRequest(self, _: Any, input: Json) -> Json:
        return self._queueing(input["pullRequestId"], partial(MergeQueue.request, sha=input.get("expectedHeadOid")))

    def dequeuePullRequest(self, _: Any, input: Json) -> Json:
        return self._queueing(input["id"], MergeQueue.dequeue)

    def _queueing(self, wanted: str, act: Callable[[MergeQueue, Account, Pull], None]) -> Json:
        conversation = self._conversation(wanted, "contents")
        with _refusals_as_errors():
            pull = conversation.pull
            act(MergeQueue(self.hub, conversation.repository, pull.base_ref), self.token.account, pull)
        return {}

    def _conversation(self, wanted: str, permission: str = "") -> Conversation:
        """Find an issue or pull request by id, and require that the token may write to it."""
        repository, issue = self._find(wanted, lambda each: each.issues.values())
        self._require(repository, permission or ("pull_requests" if isinstance(issue, Pull) else "issues"))
        return Conversation(self.hub, repository, issue)

    def _require(self, repository: Repository, permission: str) -> None:
        if not self.token.permits(repository, permission, "write"):
            raise forbidden()

    def _find(self, wanted: str, among: Callable[[Repository], Iterable[Found]]) -> tuple[Repository, Found]:
        for repository in self.hub.repositories.values():
            if self.hub.shows(self.token, repository):
                for each in among(repository):
                    if node_id(each) == wanted:
                        return repository, each
        raise missing(f"a node with the global id of '{wanted}'")

    def _graph(self, repository: Repository) -> Graph:
        return Graph(self.hub.view(self.hub.faults.as_shown(repository, self.hub.now())), self.token, self.hub)
