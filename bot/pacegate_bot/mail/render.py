"""Renders mail events as plain-text mail, with subjects and senders in the style of Apache's lists."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.utils import format_datetime, formataddr

from pacegate_bot.model.facts import Repository
from pacegate_bot.model.mail import NO_COMMIT, InlineComment, MailEvent, MailKind, MailPush, OutgoingMail, Pushed, Topic
from pacegate_runner.figures import counted

HIDDEN_KEY = re.compile(r"\n<!-- pacegate:[\w-]+ -->\s*\Z")

_LISTED = 50  # commits, and files
_TEXT_LIMIT = 200_000  # characters; lists commonly refuse a megabyte
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_REVIEW_VERBS = {"approved": "approved", "changes_requested": "requested changes to"}
_FOOTER = "-- \nThis is an automated message. To answer, follow the link to GitHub."


def mails(repository: Repository, event: MailEvent, text: str, sender: str, to: Sequence[str]) -> list[OutgoingMail]:
    """Build a mail for each recipient. The Message-ID is stable, so archives drop a copy resent after a crash."""
    domain, starts_thread = sender.partition("@")[2], event.topic is None or event.kind is MailKind.OPENED
    root = f"<pacegate.{repository.id}.{event.thread}@{domain}>"
    digest = hashlib.sha256(f"{event.thread} {event.key}".encode()).hexdigest()[:24]
    message_id = root if event.kind is MailKind.OPENED else f"<pacegate.{repository.id}.{digest}@{domain}>"
    # The newer EmailMessage decodes what looks encoded in a title, line breaks included, and misplaces spaces.
    message = Message()
    message["From"] = formataddr((_line(f"{event.actor} (via GitHub)" if event.actor else "GitHub"), sender))
    message["To"] = ", ".join(to)
    message["Subject"] = _encoded(("" if starts_thread else "Re: ") + _subject(repository, event))
    message["Date"] = format_datetime(event.at)
    message["Message-ID"] = message_id
    if not starts_thread:
        message["In-Reply-To"] = message["References"] = root
    message["Auto-Submitted"] = "auto-generated"
    message["X-Pacegate-Repository"] = _line(repository.full_name)
    message["X-Pacegate-Kind"] = event.kind.value
    charset = Charset("utf-8")
    charset.body_encoding = QP
    message.set_payload(f"{_safe_body(text)}\n\n{_FOOTER}\n", charset)
    content = message.as_bytes(policy=message.policy.clone(linesep="\r\n", max_line_length=998))
    return [OutgoingMail(recipient, message_id, content) for recipient in to]


def text_of(event: MailEvent, inline: Sequence[InlineComment] = (), pushed: Pushed | None = None) -> str:
    parts = [f"{_headline(event, pushed)}\n{_link(event)}", HIDDEN_KEY.sub("", event.body).rstrip()]
    parts += map(_inline, inline)
    if event.push and event.push.after != NO_COMMIT:
        parts += _commits(pushed) if pushed else ["GitHub no longer has these commits, so they cannot be listed."]
    return "\n\n".join(filter(None, parts))


def _subject(repository: Repository, event: MailEvent) -> str:
    if topic := event.topic:
        return f"[{'PR' if topic.is_pull else 'I'}] {topic.title} [{repository.name}]"
    push = event.push or MailPush(NO_COMMIT, NO_COMMIT)
    return f"({repository.name}) branch {push.branch} {_push_verb(push)}: {_span(push)}"


def _headline(event: MailEvent, pushed: Pushed | None) -> str:
    topic, who, is_forced = event.topic, event.actor, bool(pushed and pushed.dropped)
    what = _name(topic) if topic else f"the branch {event.push.branch if event.push else ''}"
    match event.kind:
        case MailKind.COMMENTED:
            return f"{who} commented on {what}:"
        case MailKind.REVIEWED:
            return f"{who} {_REVIEW_VERBS.get(event.review_state, 'reviewed')} {what}:"
        case MailKind.EDITED:
            whose = "their comment" if who == event.writer else f"a comment by {event.writer}"
            action, what = "edited", f"{whose} on {what}"
        case MailKind.PUSHED if event.push:
            action = "force-pushed" if is_forced else _push_verb(event.push)
            what = f"the branch of {what}" if topic else what
        case _:
            action = event.kind.value
    into = f" into {topic.base_ref}" if topic and event.kind is MailKind.MERGED else ""
    return f"{who} {action} {what}{into}:" if who else f"{what[0].upper()}{what[1:]} was {action}{into}:"


def _name(topic: Topic) -> str:
    return f"{'pull request' if topic.is_pull else 'issue'} #{topic.number}"


def _push_verb(push: MailPush) -> str:
    return "deleted" if push.after == NO_COMMIT else "created" if push.before == NO_COMMIT else "updated"


def _span(push: MailPush) -> str:
    return " -> ".join(sha[:10] for sha in (push.before, push.after) if sha != NO_COMMIT)


def _link(event: MailEvent) -> str:
    if (push := event.push) is None or event.topic:
        return event.url
    if NO_COMMIT in (push.before, push.after):
        return f"{event.url}/commit/{push.before if push.after == NO_COMMIT else push.after}"
    return f"{event.url}/compare/{push.before[:12]}...{push.after[:12]}"


def _inline(comment: InlineComment) -> str:
    lines = comment.hunk.split("\n") if comment.hunk else []  # none, if it is on a whole file
    quoted = [f"> {line}".rstrip() for line in lines]
    return "\n".join([f"===== {_line(comment.path)} =====", *quoted, "", comment.body.rstrip(), "", comment.url])


def _commits(pushed: Pushed) -> Iterator[str]:
    if pushed.dropped:
        yield f"This dropped {counted(pushed.dropped, 'commit')} from the branch."
    if pushed.is_too_large:
        yield "This push is too large to list here."
    titles = [(each, each.message.strip().partition("\n")[0]) for each in pushed.added]
    commits = [f"{each.sha[:10]} {_line(title)[:200]} ({_line(each.author.name)})" for each, title in titles]
    for noun, lines in (("new commit", commits), ("changed file", [_line(path) for path in pushed.paths])):
        if lines:
            rest = [f"and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
            yield "\n  ".join([f"{counted(len(lines), noun)}:", *lines[:_LISTED], *rest])


def _line(text: str) -> str:
    return re.sub(r"[ \t\n\u2028\u2029]+", " ", _CONTROLS.sub(" ", text)).strip()


def _encoded(subject: str) -> str:
    """Encode a subject. One that only looks encoded is encoded too, or a mail client would decode it."""
    line = _line(subject)
    charset = "us-ascii" if line.isascii() and "=?" not in line else "utf-8"
    return Header(line, charset, header_name="Subject").encode()


def _safe_body(text: str) -> str:
    """Truncate the text, and replace control characters, which could reach a reader's terminal."""
    text = _CONTROLS.sub("\ufffd", re.sub(r"\r\n?", "\n", text))
    return text if len(text) <= _TEXT_LIMIT else f"{text[:_TEXT_LIMIT]}\n\n[The rest is on GitHub.]"
