"""Turns a webhook into a `MailEvent` for the mailing lists, and fetches a review's inline comments."""

from datetime import datetime

from pydantic import AwareDatetime, TypeAdapter

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import unless_missing
from pacegate_bot.github.payloads import login_of
from pacegate_bot.github.webhooks import MalformedWebhook, Payload
from pacegate_bot.model.facts import Medium
from pacegate_bot.model.mail import InlineComment, MailEvent, MailKind, MailPush, Topic, edit_key

_MEDIA = {
    "issue_comment": Medium.COMMENT,
    "pull_request_review": Medium.REVIEW,
    "pull_request_review_comment": Medium.INLINE,
}
_HUNK_LINES = 12
_LINE_LIMIT = 2000  # characters
_MAIL_EVENT = TypeAdapter(MailEvent)
_time = TypeAdapter[datetime](AwareDatetime).validate_python


def read_mail_event(event: str, payload: Payload, received_at: datetime) -> MailEvent | None:
    try:
        if event == "push":
            mail_event = _push_event(payload, received_at)
        elif event in ("issues", "pull_request"):
            mail_event = _issue_event(payload)
        else:
            mail_event = _comment_event(_MEDIA[event], payload) if event in _MEDIA else None
        # Validate by a round trip now: a stored event that cannot be loaded would block the repository's mail.
        return mail_event and _MAIL_EVENT.validate_json(_MAIL_EVENT.dump_json(mail_event, warnings=False))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise MalformedWebhook(f"this {event} event has a field that is missing or wrong: {error}") from None


def read_inline_comments(remote: Remote, number: int, review_id: int) -> list[InlineComment]:
    """Fetches a review's inline comments. Its webhook omits them, and their own webhooks are unordered or missing."""
    path = f"pulls/{number}/reviews/{review_id}/comments"
    by_id = unless_missing(lambda: {each["id"]: _inline_comment(each) for each in remote.listed(path)}) or {}
    return [by_id[key] for key in sorted(by_id)]


def _inline_comment(item: Payload) -> InlineComment:
    """Keeps only the end of a long hunk, which in a new file can be most of the file."""
    hunk = (item["diff_hunk"] or "").replace("\r\n", "\n")
    if hunk.count("\n") > _HUNK_LINES + 1:
        lines = [hunk[: hunk.index("\n")], "[...]", *hunk.rsplit("\n", _HUNK_LINES)[1:]]
    else:
        lines = hunk.split("\n")
    return InlineComment(item["path"], "\n".join(line[:_LINE_LIMIT] for line in lines), item["body"], item["html_url"])


def _push_event(payload: Payload, received_at: datetime) -> MailEvent | None:
    if not payload["ref"].startswith("refs/heads/"):
        return None
    push = MailPush(payload["before"], payload["after"], branch=payload["ref"].removeprefix("refs/heads/"))
    url = payload["repository"]["html_url"]
    return MailEvent(MailKind.PUSHED, push.key, received_at, login_of(payload.get("sender")), url, push=push)


def _issue_event(payload: Payload) -> MailEvent | None:
    subject, action = payload.get("pull_request") or payload["issue"], payload.get("action")
    if action not in ("opened", "closed", "reopened", "synchronize"):
        return None
    topic, actor, at = _topic(payload), login_of(payload["sender"]), _time(subject["updated_at"])
    if action == "opened":
        at, body = _time(subject["created_at"]), subject["body"] or ""
        return MailEvent(MailKind.OPENED, MailKind.OPENED, at, topic.author, topic.url, topic, body, topic.author)
    if action == "synchronize":
        push = MailPush(payload["before"], payload["after"], base_sha=subject["base"]["sha"])
        return MailEvent(MailKind.PUSHED, push.key, at, actor, topic.url, topic, push=push)
    if subject.get("merged"):
        return MailEvent(MailKind.MERGED, MailKind.MERGED, at, actor, topic.url, topic)
    return MailEvent(MailKind(action), f"{action}-{at.timestamp():.0f}", at, actor, topic.url, topic)


def _comment_event(medium: Medium, payload: Payload) -> MailEvent | None:
    item, topic = payload["review" if medium is Medium.REVIEW else "comment"], _topic(payload)
    key, writer, body, url = f"{medium}-{item['id']}", login_of(item["user"]), item["body"] or "", item["html_url"]
    match medium, payload.get("action"):
        case Medium.COMMENT, "created":
            return MailEvent(MailKind.COMMENTED, key, _time(item["created_at"]), writer, url, topic, body, writer)
        case Medium.REVIEW, "submitted":
            at, state = _time(item["submitted_at"]), item["state"].lower()
            return MailEvent(MailKind.REVIEWED, key, at, writer, url, topic, body, writer, item["id"], state)
        case _, "edited" if earlier := (payload.get("changes") or {}).get("body"):
            if edit_key(key, earlier["from"] or "") == edit_key(key, body) or writer.endswith("[bot]"):
                return None
            at = _time(item.get("updated_at") or payload["pull_request"]["updated_at"])
            editor = login_of(payload["sender"])
            return MailEvent(MailKind.EDITED, edit_key(key, body), at, editor, url, topic, body, writer)
    return None


def _topic(payload: Payload) -> Topic:
    subject = payload.get("pull_request") or payload["issue"]
    is_pull, base = "pull_request" in payload or "pull_request" in subject, subject.get("base", {}).get("ref", "")
    return Topic(subject["number"], is_pull, subject["title"], login_of(subject["user"]), subject["html_url"], base)
