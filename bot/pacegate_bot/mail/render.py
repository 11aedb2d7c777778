"""The mails that a list gets: plain text, with the subjects and senders that Apache's archives show."""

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
_VERDICTS = {"approved": "approved", "changes_requested": "requested changes to"}
_FOOTER = "-- \nThis is an automated message. To answer, follow the link to GitHub."


def letters(
    repository: Repository, news: MailEvent, text: str, sender: str, recipients: Sequence[str]
) -> list[OutgoingMail]:
    """The same news always has the same Message-ID, so an archive drops a copy that a crash made us send twice."""
    domain, starts_thread = sender.partition("@")[2], news.topic is None or news.kind is MailKind.OPENED
    root = f"<pacegate.{repository.id}.{news.thread}@{domain}>"
    digest = hashlib.sha256(f"{news.thread} {news.key}".encode()).hexdigest()[:24]
    message_id = root if news.kind is MailKind.OPENED else f"<pacegate.{repository.id}.{digest}@{domain}>"
    # The newer EmailMessage decodes what looks encoded in a title, line breaks included, and misplaces spaces.
    message = Message()
    message["From"] = formataddr((_line(f"{news.actor} (via GitHub)" if news.actor else "GitHub"), sender))
    message["To"] = ", ".join(recipients)
    message["Subject"] = _encoded(("" if starts_thread else "Re: ") + _subject(repository, news))
    message["Date"] = format_datetime(news.at)
    message["Message-ID"] = message_id
    if not starts_thread:
        message["In-Reply-To"] = message["References"] = root
    message["Auto-Submitted"] = "auto-generated"
    message["X-Pacegate-Repository"] = _line(repository.full_name)
    message["X-Pacegate-Kind"] = news.kind.value
    charset = Charset("utf-8")
    charset.body_encoding = QP
    message.set_payload(f"{_bounded(text)}\n\n{_FOOTER}\n", charset)
    content = message.as_bytes(policy=message.policy.clone(linesep="\r\n", max_line_length=998))
    return [OutgoingMail(recipient, message_id, content) for recipient in recipients]


def text_of(news: MailEvent, inline: Sequence[InlineComment] = (), pushed: Pushed | None = None) -> str:
    parts = [f"{_headline(news, pushed)}\n{_link(news)}", HIDDEN_KEY.sub("", news.body).rstrip()]
    parts += map(_inline, inline)
    if news.push and news.push.after != NO_COMMIT:
        parts += _commits(pushed) if pushed else ["GitHub no longer has these commits, so they cannot be listed."]
    return "\n\n".join(filter(None, parts))


def _subject(repository: Repository, news: MailEvent) -> str:
    if topic := news.topic:
        return f"[{'PR' if topic.is_pull else 'I'}] {topic.title} [{repository.name}]"
    push = news.push or MailPush(NO_COMMIT, NO_COMMIT)
    return f"({repository.name}) branch {push.branch} {_fate(push)}: {_span(push)}"


def _headline(news: MailEvent, pushed: Pushed | None) -> str:
    topic, who, is_forced = news.topic, news.actor, bool(pushed and pushed.dropped)
    what = _name(topic) if topic else f"the branch {news.push.branch if news.push else ''}"
    match news.kind:
        case MailKind.COMMENTED:
            return f"{who} commented on {what}:"
        case MailKind.REVIEWED:
            return f"{who} {_VERDICTS.get(news.review_state, 'reviewed')} {what}:"
        case MailKind.EDITED:
            whose = "their comment" if who == news.writer else f"a comment by {news.writer}"
            action, what = "edited", f"{whose} on {what}"
        case MailKind.PUSHED if news.push:
            action = "force-pushed" if is_forced else _fate(news.push)
            what = f"the branch of {what}" if topic else what
        case _:
            action = news.kind.value
    into = f" into {topic.base_ref}" if topic and news.kind is MailKind.MERGED else ""
    return f"{who} {action} {what}{into}:" if who else f"{what[0].upper()}{what[1:]} was {action}{into}:"


def _name(topic: Topic) -> str:
    return f"{'pull request' if topic.is_pull else 'issue'} #{topic.number}"


def _fate(push: MailPush) -> str:
    return "deleted" if push.after == NO_COMMIT else "created" if push.before == NO_COMMIT else "updated"


def _span(push: MailPush) -> str:
    return " -> ".join(sha[:10] for sha in (push.before, push.after) if sha != NO_COMMIT)


def _link(news: MailEvent) -> str:
    if (push := news.push) is None or news.topic:
        return news.url
    if NO_COMMIT in (push.before, push.after):
        return f"{news.url}/commit/{push.before if push.after == NO_COMMIT else push.after}"
    return f"{news.url}/compare/{push.before[:12]}...{push.after[:12]}"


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
    """A title that only looks encoded is encoded too, or a reader would decode it."""
    line = _line(subject)
    charset = "us-ascii" if line.isascii() and "=?" not in line else "utf-8"
    return Header(line, charset, header_name="Subject").encode()


def _bounded(text: str) -> str:
    """Control characters would reach the terminals of those who read mail in one."""
    text = _CONTROLS.sub("\ufffd", re.sub(r"\r\n?", "\n", text))
    return text if len(text) <= _TEXT_LIMIT else f"{text[:_TEXT_LIMIT]}\n\n[The rest is on GitHub.]"
