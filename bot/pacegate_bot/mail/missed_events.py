"""Finds, in what a pass or a sweep has read anyway, the news whose webhook never came."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pacegate_bot.model.facts import Branch, Medium, Snapshot, UserComment
from pacegate_bot.model.ledger import Head
from pacegate_bot.model.mail import STATES, MailEvent, MailKind, MailPush, SentEvent, Switch, Topic, edit_key

REACH = timedelta(days=14)  # well within the time for which the store remembers what was told

_LAG = timedelta(seconds=60)  # a snapshot can miss what happened just before it
_KINDS = {Medium.DESCRIPTION: MailKind.OPENED, Medium.COMMENT: MailKind.COMMENTED, Medium.REVIEW: MailKind.REVIEWED}


@dataclass
class Gaps:
    news: list[MailEvent] = field(default_factory=list)
    unspoken: list[SentEvent] = field(default_factory=list)  # to remember without a mail

    def after(self, moment: datetime) -> "Gaps":
        """Mails only what is surely later. A push or a change of state is dated by when it was found."""
        later = [each for each in self.news if each.actor and each.at > moment]
        return Gaps(
            later, self.unspoken + [SentEvent(each.key, each.kind, each.at) for each in self.news if each not in later]
        )


def gaps_in_topic(snapshot: Snapshot, heads: Sequence[Head], told: Sequence[SentEvent], switch: Switch) -> Gaps:
    pull, since = snapshot.pull, max(switch.since, snapshot.taken_at - REACH)
    base_ref = pull.base_ref if pull else ""
    topic = Topic(snapshot.number, pull is not None, snapshot.title, snapshot.author, snapshot.url, base_ref)
    gaps, known = Gaps(), {each.key for each in told}
    for comment in (each for each in snapshot.comments if each.at >= since):
        first = _first_word(topic, comment)
        if first and first.key not in known:
            gaps.news.append(first)
        if (edit := _edit(topic, comment, snapshot.taken_at)) and edit.key not in known:
            if (first.key if first else _review_of(snapshot, comment)) in known:
                gaps.news.append(edit)
            else:  # the list is about to get it in this very wording
                gaps.unspoken.append(SentEvent(edit.key, edit.kind, edit.at))
    if pull and len(heads) > 1 and heads[-1].first_seen > since and not _has_reached(told, heads[-1].sha):
        push = MailPush(heads[-2].sha, heads[-1].sha, base_sha=pull.base_sha)
        if push.before != push.after:
            gaps.news.append(
                MailEvent(MailKind.PUSHED, push.key, heads[-1].first_seen, None, topic.url, topic, push=push)
            )
    opened = [SentEvent(each.key, each.kind, each.at) for each in gaps.news if each.kind is MailKind.OPENED]
    # A snapshot does not say when it was closed, so it must have been seen open since mail was switched on.
    seen_since = switch.since - _LAG
    if states := [each for each in (*opened, *told) if each.kind in STATES and each.at >= seen_since]:
        gaps.news += _change_of_state(snapshot, topic, max(reversed(states), key=lambda each: each.at))
    else:
        kind = MailKind.OPENED if snapshot.is_open else MailKind.CLOSED
        gaps.unspoken.append(SentEvent(f"found-{kind}-{seen_since.timestamp():.0f}", kind, seen_since))
    return gaps


def gaps_in_branch(branch: Branch, url: str, told: Sequence[SentEvent], switch: Switch, now: datetime) -> Gaps:
    cache = [each for each in told if each.at >= switch.tip_seen_at]
    if branch.sha == switch.tip or _has_reached(told, branch.sha):
        return Gaps()
    push = MailPush(cache[-1].key.partition("..")[2] if cache else switch.tip, branch.sha, branch=branch.name)
    return Gaps([MailEvent(MailKind.PUSHED, push.key, now, None, url, push=push)])


def _has_reached(told: Sequence[SentEvent], sha: str) -> bool:
    return any(each.key.endswith(f"..{sha}") for each in told)


def _first_word(topic: Topic, comment: UserComment) -> MailEvent | None:
    """A comment on a line has none, since it comes with its review."""
    if (kind := _KINDS.get(comment.medium)) is None:
        return None
    key, review_id = kind if kind is MailKind.OPENED else comment.key, comment.id if kind is MailKind.REVIEWED else None
    who, state = comment.author, comment.review_state or ""
    return MailEvent(kind, key, comment.at, who, comment.url, topic, comment.body, who, review_id, state)


def _edit(topic: Topic, comment: UserComment, now: datetime) -> MailEvent | None:
    if not comment.edited or comment.medium is Medium.DESCRIPTION or comment.author.endswith("[bot]"):
        return None
    return MailEvent(
        MailKind.EDITED,
        edit_key(comment.key, comment.body),
        now,
        None,
        comment.url,
        topic,
        comment.body,
        comment.author,
    )


def _review_of(snapshot: Snapshot, inline: UserComment) -> str:
    """A snapshot lists each review just before its comments."""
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
