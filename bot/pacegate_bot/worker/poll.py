"""Polls a repository's recently updated pull requests and issues, in place of webhooks that cannot reach us."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pacegate_bot.dispatch.find_commands import arrival
from pacegate_bot.github.polling import LISTS, ChangePoller
from pacegate_bot.model.facts import HeadEvent, Repository, WebhookEvent
from pacegate_bot.model.polling import PollState, Update
from pacegate_bot.service.service import Service
from pacegate_bot.store.polls import Poll
from pacegate_bot.store.store import Store

LIST_LAG = timedelta(minutes=5)  # how late a change may show in a list
# Times are in whole seconds and a snapshot can lag a list, so the next poll reconciles an update this recent again.
_FRESH = timedelta(seconds=5)
_FIRST_LOOKBACK = timedelta(days=1)  # a service may have had webhooks for years before its first poll
_ACTIVE_FOR = timedelta(hours=1)
# Conditional requests still count towards GitHub's 900 a minute. At three a poll, this gap uses half of that.
_MIN_INTERVAL = timedelta(seconds=0.4)


def poll(service: Service, poller: ChangePoller, due: Poll) -> None:
    repository, installed_at = due.repository, arrival(due.known_since)
    remote = service.github.at(repository, is_background=True)
    before = due.state or PollState(service.clock() - _FIRST_LOOKBACK)
    since = max(installed_at, before.read_at - LIST_LAG)
    listings = {which: poller.updated(remote, which, since) for which in LISTS}
    seen, updates = {}, {}
    for which, listing in listings.items():
        for each in listing.updates:
            key = f"{which}/{each.number}"
            seen[key] = "fresh" if listing.read_at - each.at < _FRESH else each.digest
            if before.seen[key] != each.digest if key in before.seen else each.at >= since:
                updates[each.number] = each
    _schedule(service.store, repository, sorted(updates.values(), key=lambda each: each.at), service.clock())

    # Reading an empty repository's tip always costs rate limit, so sweeps do it until something else changes.
    tip = poller.tip(remote) if before.tip or updates or due.state is None else None
    now, store = service.clock(), service.store
    has_moved = due.state is not None and tip != before.tip
    state = PollState(listings[LISTS[0]].read_at, seen, tip, now if updates or has_moved else before.stirred_at)
    interval = max(service.settings.poll_every, _MIN_INTERVAL * store.polls.sharing_limit_with(repository))
    if has_moved:
        store.repositories.sweep_within(repository, timedelta(0))
    elif _is_active(state, now):
        store.repositories.sweep_within(repository, 2 * interval)
    store.polls.finish(due, state, interval)


def _is_active(state: PollState, now: datetime) -> bool:
    """Whether a poll found a change recently, so that the repository should be swept often.

    Changes to external CI, merge groups and other bases tend to follow an update, and only a sweep sees them.
    """
    return state.stirred_at is not None and now - state.stirred_at < _ACTIVE_FOR


def _schedule(store: Store, repository: Repository, updates: Sequence[Update], now: datetime) -> None:
    reconciled = store.work_queue.last_reconciled(repository, [each.number for each in updates]) if updates else {}
    for each in updates:
        last = reconciled.get(each.number)
        # Record that the head existed by now, however long its reconcile waits. A first reconcile dates it itself.
        if each.head and last and last.open_head_sha and each.head != (last.open_head_sha, last.base_ref):
            head_event = HeadEvent(*each.head, each.at, now)
            store.webhook_inbox.receive(WebhookEvent(repository, each.number, sighting=head_event))
        else:
            store.work_queue.mark(repository, [each.number])
    if any(each.is_issue for each in updates):  # it may freeze a branch
        store.queues.wake_all(repository)
