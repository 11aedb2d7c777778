"""Records which commit was a pull request's head, and since when. GitHub has no field for that.

A grant counts only if it was given after its head was first seen, which defeats a push that races an /lgtm. So where a
time is uncertain, the later one is used.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pacegate_bot.model.facts import Event, EventKind, HeadEvent, Pull, Push, Snapshot
from pacegate_bot.model.ledger import Head

# GitHub's reads can lag behind a push. After this long, a snapshot is believed over a webhook.
LAG_ALLOWANCE = timedelta(seconds=30)
_TIMELINE_DELAY = timedelta(seconds=5)  # an event may be stamped a little after its own webhook


def follow(known: Sequence[Head], head_events: Sequence[HeadEvent], snapshot: Snapshot, pull: Pull) -> list[Head]:
    """The known heads, then those that webhooks reported since, ending with the snapshot's."""
    heads, taken_at = list(known), snapshot.taken_at

    def see(sha: str, base_ref: str, at: datetime, *, force: bool = False) -> None:
        if force or not heads or (heads[-1].sha, heads[-1].base_ref) != (sha, base_ref):
            heads.append(Head(len(heads) + 1, sha, base_ref, at, patch_since=len(heads) + 1))

    for head_event in _new_events(known, head_events):
        # Either clock could be behind, and too early a time would let a racing /lgtm count.
        see(head_event.sha, head_event.base_ref, min(max(head_event.at, head_event.received_at), taken_at))
    if not heads:
        see(pull.head_sha, pull.base_ref, _surely_there_since(snapshot, pull))
    # If webhooks were lost, a move to another commit or base and back shows only in the timeline.
    has_been_away = any(move.at > heads[-1].first_seen + _TIMELINE_DELAY for move in _moves(snapshot))
    see(pull.head_sha, pull.base_ref, taken_at, force=has_been_away)
    return heads


def _moves(snapshot: Snapshot) -> list[Event]:
    return [event for event in snapshot.events if event.kind in (EventKind.FORCE_PUSHED, EventKind.RETARGETED)]


def _surely_there_since(snapshot: Snapshot, pull: Pull) -> datetime:
    """Date the head of a pull request that is first seen late, by a force-push or a review. Pushes have no time."""
    last_move = next(reversed(_moves(snapshot)), None)
    unknown_until = last_move or (snapshot.events[0] if snapshot.has_older_events else None)
    reviews = (each for each in snapshot.comments if each.reviewed_sha == pull.head_sha)
    # Date the head a second before the review, so that a command in that very review counts as later.
    times = [each.at - timedelta(seconds=1) for each in reviews if not unknown_until or each.at > unknown_until.at]
    if last_move and (last_move.kind, last_move.subject) == (EventKind.FORCE_PUSHED, pull.head_sha):
        times.append(last_move.at)
    return min([*times, snapshot.taken_at])


def pushes_between(pushes: Sequence[Push], old_sha: str, new_sha: str) -> list[Push] | None:
    """The pushes from one commit to the other, or None if one is missing. Both lists are newest first."""
    chain, reached = [], new_sha
    for push in pushes:
        if reached != old_sha and push.after == reached:
            chain.append(push)
            reached = push.before
    return chain if reached == old_sha else None


def pushes_since_opening(pushes: Sequence[Push], opened_at: datetime, sha: str) -> list[Push] | None:
    """The pushes since the commit with which the pull request was opened, or None if one is missing."""
    opened_with = next((each.after for each in pushes if each.at < opened_at or each.makes_or_deletes_branch), None)
    return pushes_between(pushes, opened_with, sha) if opened_with else None


def snapshot_lags(known: Sequence[Head], head_events: Sequence[HeadEvent], pull: Pull, now: datetime) -> bool:
    """Whether the snapshot shows a head from before a push that a webhook or an earlier snapshot reported."""
    events = _new_events(known, head_events)
    heads: list[Head | HeadEvent] = [*known, *events]
    if not heads or now - (events[-1].received_at if events else known[-1].first_seen) > LAG_ALLOWANCE:
        return False
    *earlier, newest = ((each.sha, each.base_ref) for each in heads)
    return (shown := (pull.head_sha, pull.base_ref)) != newest and shown in earlier


def _new_events(known: Sequence[Head], head_events: Sequence[HeadEvent]) -> list[HeadEvent]:
    """The events after the current head was first seen. Late and repeated webhooks are dropped."""
    fresh = (each for each in head_events if not known or each.at > known[-1].first_seen)
    return sorted(fresh, key=lambda each: (each.at, each.received_at))
