"""What a mailing list is told, on its way from GitHub to the mail server."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from pacegate_bot.model.commits import Commit

MAIL_WORK = "mail:"  # the ref under which a repository's news is turned into letters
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
    """One thing that happened. Its key is the same whether a webhook tells of it or a pass finds it."""

    kind: MailKind
    key: str  # unique in its thread
    at: datetime
    actor: str | None  # a snapshot does not tell who pushed, edited or closed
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
    """What is remembered of news, so that it is mailed once."""

    key: str
    kind: MailKind
    at: datetime


@dataclass(frozen=True)
class Switch:
    """A repository has had mail on since then, and its default branch was last seen at `tip`."""

    since: datetime
    tip: str
    tip_seen_at: datetime


@dataclass(frozen=True)
class InlineComment:
    path: str
    hunk: str  # it ends at the line that is meant
    body: str
    url: str


@dataclass(frozen=True)
class Pushed:
    """What git says of a push."""

    added: tuple[Commit, ...]
    dropped: int
    paths: tuple[str, ...]
    is_too_large: bool = False  # to list


@dataclass(frozen=True)
class OutgoingMail:
    """One mail for one address, so that a list which refuses it holds up no other."""

    recipient: str
    message_id: str
    content: bytes


def branch_thread(branch: str) -> str:
    return f"refs/heads/{branch}"


def edit_key(remark_key: str, body: str) -> str:
    """By its wording, since a snapshot does not tell one edit from the next in any other way."""
    return f"{remark_key}-{hashlib.sha256(' '.join(body.split()).encode(errors='replace')).hexdigest()[:16]}"
