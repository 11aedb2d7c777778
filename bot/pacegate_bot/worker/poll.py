"""Asks a repository what its webhooks would have told, for a machine that GitHub cannot reach."""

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
# Times are in whole seconds, and a snapshot can trail a list, so the next poll has what is this fresh read again.
_FRESH = timedelta(seconds=5)
_FIRST_REACH = timedelta(days=1)  # a service may have had webhooks for years before its first poll
_LIVELY_FOR = timedelta(hours=1)
# Free requests still count towards GitHub's 900 a minute. At three a poll, this takes half of those.
_LEAST_GAP = timedelta(seconds=0.4)


def poll(service: Service, changes: ChangePoller, due: Poll) -> None:
    repository, came_at = due.repository, arrival(due.known_since)
    remote = service.github.at(repository, is_background=True)
    before = due.state or PollState(service.clock() - _FIRST_REACH)
    since = max(came_at, before.read_at - LIST_LAG)
    listings = {which: changes.updated(remote, which, since) for which in LISTS}
    seen, news = {}, {}
    for which, listing in listings.items():
        for each in listing.updates:
            key = f"{which}/{each.number}"
            seen[key] = "fresh" if listing.read_at - each.at < _FRESH else each.digest
            if before.seen[key] != each.digest if key in before.seen else each.at >= since:
                news[each.number] = each
    _pass_on(service.store, repository, sorted(news.values(), key=lambda each: each.at), service.clock())

    # Asking an empty repository is never free, so it is left to the sweeps until it has other news.
    tip = changes.tip(remote) if before.tip or news or due.state is None else None
    now, store = service.clock(), service.store
    has_moved = due.state is not None and tip != before.tip
    state = PollState(listings[LISTS[0]].read_at, seen, tip, now if news or has_moved else before.stirred_at)
    interval = max(service.settings.poll_every, _LEAST_GAP * store.polls.sharing_limit_with(repository))
    if has_moved:
        store.repositories.sweep_within(repository, timedelta(0))
    elif _is_lively(state, now):
        store.repositories.sweep_within(repository, 2 * interval)
    store.polls.finish(due, state, interval)


def _is_lively(state: PollState, now: datetime) -> bool:
    """No list tells of other CI's results, merge groups or other bases. A sweep does, and they follow other news."""
    return state.stirred_at is not None and now - state.stirred_at < _LIVELY_FOR


def _pass_on(store: Store, repository: Repository, news: Sequence[Update], now: datetime) -> None:
    looks = store.work_queue.last_looks(repository, [each.number for each in news]) if news else {}
    for each in news:
        look = looks.get(each.number)
        # The head was there by now, however long its pass must wait. A first pass can tell an earlier time itself.
        if each.head and look and look.open_head_sha and each.head != (look.open_head_sha, look.base_ref):
            head_event = HeadEvent(*each.head, each.at, now)
            store.webhook_inbox.receive(WebhookEvent(repository, each.number, sighting=head_event))
        else:
            store.work_queue.mark(repository, [each.number])
    if any(each.is_issue for each in news):  # it may freeze a branch
        store.queues.wake_all(repository)
