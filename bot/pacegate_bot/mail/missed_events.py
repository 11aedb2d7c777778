"""Finds the mail events whose webhooks never came, by comparing a snapshot or a sweep with what was sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pacegate_bot.model.facts import Branch, Medium, Snapshot, UserComment
from pacegate_bot.model.ledger import Head
from pacegate_bot.model.mail import STATES, MailEvent, MailKind, MailPush, MailSwitch, SentEvent, Topic, edit_key

_LOOKBACK = timedelta(days=14)  # well within the time for which the store remembers sent events

_LAG = timedelta(seconds=60)  # a snapshot can miss what happened just before it
_KINDS = {Medium.DESCRIPTION: MailKind.OPENED, Medium.COMMENT: MailKind.COMMENTED, Medium.REVIEW: MailKind.REVIEWED}


@dataclass
class MissedEvents:
    events: list[MailEvent] = field(default_factory=list)
    unmailed: list[SentEvent] = field(default_factory=list)  # to record as sent without a mail

    def after(self, moment: datetime) -> "MissedEvents":
        """Keep for mailing only the events that are certainly later than `moment`, and mark the rest as unmailed.

        A push or a state change is never certain, since it is dated by when it was found.
        """
        later = [each for each in self.events if each.actor and each.at > moment]
        earlier = [SentEvent(each.key, each.kind, each.at) for each in self.events if each not in later]
        return MissedEvents(later, self.unmailed + earlier)


def missed_in_topic(
    snapshot: Snapshot, heads: Sequence[Head], sent: Sequence[SentEvent], switch: MailSwitch
) -> MissedEvents:
    pull, since = snapshot.pull, max(switch.since, snapshot.taken_at - _LOOKBACK)
    base_ref = pull.base_ref if pull else ""
    topic = Topic(snapshot.number, pull is not None, snapshot.title, snapshot.author, snapshot.url, base_ref)
    missed, known = MissedEvents(), {each.key for each in sent}
    for comment in (each for each in snapshot.comments if each.at >= since):
        first = _creation(topic, comment)
        if first and first.key not in known:
            missed.events.append(first)
        if (edit := _edit(topic, comment, snapshot.taken_at)) and edit.key not in known:
            if (first.key if first else _review_of(snapshot, comment)) in known:
                missed.events.append(edit)
            else:  # the original is about to be mailed with this text
                missed.unmailed.append(SentEvent(edit.key, edit.kind, edit.at))
    if pull and len(heads) > 1 and heads[-1].first_seen > since and not _has_reached(sent, heads[-1].sha):
        push = MailPush(heads[-2].sha, heads[-1].sha, base_sha=pull.base_sha)
        if push.before != push.after:
            event = MailEvent(MailKind.PUSHED, push.key, heads[-1].first_seen, None, topic.url, topic, push=push)
            missed.events.append(event)
    opened = [SentEvent(each.key, each.kind, each.at) for each in missed.events if each.kind is MailKind.OPENED]
    # A snapshot does not say when it was closed, so it must have been seen open since mail was switched on.
    seen_since = switch.since - _LAG
    if states := [each for each in (*opened, *sent) if each.kind in STATES and each.at >= seen_since]:
        missed.events += _change_of_state(snapshot, topic, max(reversed(states), key=lambda each: each.at))
    else:
        kind = MailKind.OPENED if snapshot.is_open else MailKind.CLOSED
        missed.unmailed.append(SentEvent(f"found-{kind}-{seen_since.timestamp():.0f}", kind, seen_since))
    return missed


def missed_in_branch(
    branch: Branch, url: str, sent: Sequence[SentEvent], switch: MailSwitch, now: datetime
) -> MissedEvents:
    recent = [each for each in sent if each.at >= switch.tip_seen_at]
    if branch.sha == switch.tip or _has_reached(sent, branch.sha):
        return MissedEvents()
    push = MailPush(recent[-1].key.partition("..")[2] if recent else switch.tip, branch.sha, branch=branch.name)
    return MissedEvents([MailEvent(MailKind.PUSHED, push.key, now, None, url, push=push)])


def _has_reached(sent: Sequence[SentEvent], sha: str) -> bool:
    return any(each.key.endswith(f"..{sha}") for each in sent)


def _creation(topic: Topic, comment: UserComment) -> MailEvent | None:
    """The event for a comment's creation. An inline comment has none, since it is mailed with its review."""
    if (kind := _KINDS.get(comment.medium)) is None:
        return None
    key, review_id = kind if kind is MailKind.OPENED else comment.key, comment.id if kind is MailKind.REVIEWED else None
    who, state = comment.author, comment.review_state or ""
    return MailEvent(kind, key, comment.at, who, comment.url, topic, comment.body, who, review_id, state)


def _edit(topic: Topic, comment: UserComment, now: datetime) -> MailEvent | None:
    if not comment.edited or comment.medium is Medium.DESCRIPTION or comment.author.endswith("[bot]"):
        return None
    key = edit_key(comment.key, comment.body)
    return MailEvent(MailKind.EDITED, key, now, None, comment.url, topic, comment.body, comment.author)


def _review_of(snapshot: Snapshot, inline: UserComment) -> str:
    """The key of an inline comment's review. A snapshot lists each review just before its comments."""
    earlier = snapshot.comments[: snapshot.comments.index(inline)]
    return next(each.key for each in reversed(earlier) if each.medium is Medium.REVIEW)


def _change_of_state(snapshot: Snapshot, topic: Topic, last: SentEvent) -> Iterator[MailEvent]:
    was_open, now = last.kind in (MailKind.OPENED, MailKind.REOPENED), snapshot.taken_at
    may_lag = last.kind is not MailKind.OPENED and now < last.at + _LAG
    if was_open == snapshot.is_open or last.kind is MailKind.MERGED or may_lag:
        return
    if snapshot.pull and snapshot.pull.is_merged:
        yield MailEvent(MailKind.MERGED, MailKind.MERGED, now, None, topic.url, topic)
    else:
        kind = MailKind.REOPENED if snapshot.is_open else MailKind.CLOSED
        yield MailEvent(kind, f"{kind}-after-{last.at.timestamp():.0f}", now, None, topic.url, topic)
