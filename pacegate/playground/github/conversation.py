"""What can be done to an issue or pull request, by a person in the browser or by a token through REST."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pacegate.playground.github import render
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.state import Account, Issue, Label, Pull, Refusal, Repository, Review, Text

_BODY_LIMIT = 65_536
_LABEL_LENGTH_LIMIT = 50
_ASSIGNEE_LIMIT = 10


def ensure_label(hub: Hub, repository: Repository, name: str) -> Label:
    if not 0 < len(name) <= _LABEL_LENGTH_LIMIT:
        raise Refusal(422, "Validation Failed: a label's name is 1 to 50 characters")
    return repository.labels.setdefault(name.lower(), Label(hub.new_id(), name))


def _checked(body: str) -> str:
    if not body.strip() or len(body) > _BODY_LIMIT:
        raise Refusal(422, "Validation Failed: body is empty or too long (maximum is 65536 characters)")
    return body


@dataclass(frozen=True)
class Conversation:
    hub: Hub
    repository: Repository
    issue: Issue

    @classmethod
    def open_issue(cls, hub: Hub, repository: Repository, who: Account, title: str, body: str = "") -> "Conversation":
        number, now = len(repository.issues) + 1, hub.now()
        issue = repository.issues[number] = Issue(
            hub.new_id(), who, body, now, number=number, title=title, updated_at=now
        )
        conversation = cls(hub, repository, issue)
        conversation.announce(who, "opened")
        return conversation

    @property
    def pull(self) -> Pull:
        if not isinstance(self.issue, Pull):
            raise Refusal(404, "this is an issue, not a pull request")
        return self.issue

    @property
    def _view(self) -> render.View:
        return self.hub.view(self.repository)

    def announce(self, who: Account, action: str, **fields: Any) -> None:
        issue = self.issue
        issue.updated_at = self.hub.now()
        if isinstance(issue, Pull):
            fields |= {"number": issue.number, "pull_request": self._view.pull(issue)}
            self.hub.emit(self.repository, "pull_request", who, action=action, **fields)
        else:
            self.hub.emit(self.repository, "issues", who, action=action, issue=self._view.issue(issue), **fields)

    def comment(self, who: Account, body: str) -> Text:
        text = Text(self.hub.new_id(), who, _checked(body), self.hub.now())
        self.issue.comments.append(text)
        self._announce_text(who, text, "created")
        return text

    def edit(self, who: Account, text: Text, body: str) -> None:
        self._require_author_or(who, text, "write")
        changes = {"body": {"from": text.body}}
        text.body, text.edited_at = _checked(body), self.hub.now()
        self._announce_text(who, text, "edited", changes=changes)

    def erase(self, who: Account, text: Text) -> None:
        self._require_author_or(who, text, "write")
        inline = [review.comments for review in self.issue.reviews] if isinstance(self.issue, Pull) else []
        if (home := next((texts for texts in [self.issue.comments, *inline] if text in texts), None)) is None:
            raise Refusal(422, "only a comment that still exists can be deleted")
        self._announce_text(who, text, "deleted")
        home.remove(text)

    def review(self, who: Account, state: str, body: str = "", inline: Iterable[str] = (), commit: str = "") -> Review:
        pull, now = self.pull, self.hub.now()
        if who == pull.author and state != "COMMENTED":
            raise Refusal(422, "Can not approve or request changes on your own pull request")
        review = Review(self.hub.new_id(), who, body, now, state=state, commit=commit or pull.head_sha)
        review.comments += [Text(self.hub.new_id(), who, _checked(each), now) for each in inline]
        pull.reviews.append(review)
        self._announce_text(who, review, "submitted")
        for text in review.comments:
            self._announce_text(who, text, "created")
        return review

    def dismiss(self, who: Account, review: Review) -> None:
        self._require(who, "write")
        review.state = "DISMISSED"
        self._announce_text(who, review, "dismissed")

    def add_label(self, who: Account, name: str) -> None:
        self._require(who, "triage")
        if (label := ensure_label(self.hub, self.repository, name)) not in self.issue.labels:
            self.issue.labels.append(label)
            self.announce(who, "labeled", label=render.label(label))

    def remove_label(self, who: Account, name: str) -> None:
        self._require(who, "triage")
        label = self.repository.labels.get(name.lower())
        if label is None or label not in self.issue.labels:
            raise Refusal(404, "Label does not exist")
        self.issue.labels.remove(label)
        self.announce(who, "unlabeled", label=render.label(label))

    def assign(self, who: Account, login: str) -> None:
        """Someone who cannot be assigned is dropped without a word."""
        issue, person = self.issue, self.hub.accounts.get(login.lower())
        if person is None or person in issue.assignees or len(issue.assignees) >= _ASSIGNEE_LIMIT:
            return
        if self.repository.grants(person, "read") or person in [text.author for text in (issue, *issue.comments)]:
            issue.assignees.append(person)
            self.announce(who, "assigned", assignee=render.account(person))

    def unassign(self, who: Account, login: str) -> None:
        if (person := self.hub.accounts.get(login.lower())) and person in self.issue.assignees:
            self.issue.assignees.remove(person)
            self.announce(who, "unassigned", assignee=render.account(person))

    def set_open(self, who: Account, is_open: bool) -> None:
        self._require_author_or(who, self.issue, "triage")
        if self.issue.is_open != is_open:
            self.issue.is_open = is_open
            self.announce(who, "reopened" if is_open else "closed")

    def _require(self, who: Account, role: str) -> None:
        # An App's rights are its token's permissions, which REST has checked.
        if who.type != "Bot" and not self.repository.grants(who, role):
            raise Refusal(403, f"{who.login} needs {role} access to do that")

    def _require_author_or(self, who: Account, text: Text, role: str) -> None:
        if who != text.author:
            self._require(who, role)

    def _announce_text(self, who: Account, text: Text, action: str, **fields: Any) -> None:
        issue, view = self.issue, self._view
        if text is issue:
            return self.announce(who, action, **fields)
        issue.updated_at = self.hub.now()
        if text in issue.comments:
            event, subject = "issue_comment", {"issue": view.issue(issue), "comment": view.comment(issue, text)}
        elif isinstance(text, Review):
            event = "pull_request_review"
            subject = {"pull_request": view.pull(self.pull), "review": view.review(self.pull, text)}
        else:
            event = "pull_request_review_comment"
            commit = next(review.commit for review in self.pull.reviews if text in review.comments)
            comment = view.comment(issue, text, "discussion_r") | {"original_commit_id": commit}
            subject = {"pull_request": view.pull(self.pull), "comment": comment}
        return self.hub.emit(self.repository, event, who, action=action, **subject, **fields)
