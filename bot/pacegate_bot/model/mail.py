"""The types of mail to mailing lists, from an event on GitHub to an outgoing mail."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from pacegate_bot.model.commits import Commit

MAIL_WORK = "mail:"  # the work queue ref under which a repository's mail events are rendered
NO_COMMIT = "0" * 40


class MailKind(StrEnum):
    OPENED = "opened"
    COMMENTED = "commented"
    EDITED = "edited"
    REVIEWED = "reviewed"
    PUSHED = "pushed"
    CLOSED = "closed"
    REOPENED = "reopened"
    MERGED = "merged"


STATES = (MailKind.OPENED, MailKind.CLOSED, MailKind.REOPENED, MailKind.MERGED)


@dataclass(frozen=True)
class Topic:
    """A pull request or an issue."""

    number: int
    is_pull: bool
    title: str
    author: str
    url: str
    base_ref: str = ""


@dataclass(frozen=True)
class MailPush:
    before: str
    after: str
    branch: str = ""  # for a push to one of the repository's own branches
    base_sha: str = ""  # for a push to a pull request

    @property
    def key(self) -> str:
        return f"{self.before}..{self.after}"


@dataclass(frozen=True)
class MailEvent:
    """Something to mail. Its key is the same whether a webhook reports it or a reconcile finds it."""

    kind: MailKind
    key: str  # unique in its thread
    at: datetime
    actor: str | None  # a snapshot does not show who pushed, edited or closed
    url: str
    topic: Topic | None = None
    body: str = ""
    writer: str | None = None  # of the body
    review_id: int | None = None
    review_state: str = ""
    push: MailPush | None = None

    @property
    def thread(self) -> str:
        return str(self.topic.number) if self.topic else branch_thread(self.push.branch if self.push else "")


@dataclass(frozen=True)
class SentEvent:
    """The record of an event, kept so that it is mailed only once."""

    key: str
    kind: MailKind
    at: datetime


@dataclass(frozen=True)
class MailSwitch:
    """Records that a repository has had mail on since `since`, and where its default branch was last seen."""

    since: datetime
    tip: str
    tip_seen_at: datetime


@dataclass(frozen=True)
class InlineComment:
    path: str
    hunk: str  # it ends at the line that is commented on
    body: str
    url: str


@dataclass(frozen=True)
class Pushed:
    """A push's commits and files, from git."""

    added: tuple[Commit, ...]
    dropped: int
    paths: tuple[str, ...]
    is_too_large: bool = False  # to list


@dataclass(frozen=True)
class OutgoingMail:
    """One mail for one address, so that a list that refuses it delays no other."""

    recipient: str
    message_id: str
    content: bytes


def branch_thread(branch: str) -> str:
    return f"refs/heads/{branch}"


def edit_key(comment_key: str, body: str) -> str:
    """The key of an edit: a digest of the new text, since a snapshot cannot tell edits apart otherwise."""
    return f"{comment_key}-{hashlib.sha256(' '.join(body.split()).encode(errors='replace')).hexdigest()[:16]}"
