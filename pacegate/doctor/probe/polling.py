"""Checks of how the service finds changes without webhooks: conditional requests, lists and the sweep."""

from datetime import timedelta

from pacegate.doctor.probe.context import Probe
from pacegate.doctor.probe.meter import has_limit, spent_between
from pacegate.doctor.probe.report import Differs, Measured
from pacegate_bot.github.polling import LISTS, ChangePoller
from pacegate_bot.github.snapshot import read_snapshot
from pacegate_bot.github.sweep import read_sweep
from pacegate_bot.model.polling import Update
from pacegate_bot.worker.poll import LIST_LAG

_TRIES = 5  # a list may change meanwhile, and a running service shares the rate limit


def etags(probe: Probe) -> str:
    costs = [_cost_when_unchanged(probe, path) for path in (*LISTS, "commits")]
    if None in costs:
        return Measured("an unchanged list answers 304; the server reports no rate limit")
    return "an unchanged list answers 304, which costs nothing of the hourly limit"


def _cost_when_unchanged(probe: Probe, path: str) -> int | None:
    query, fault = {"per_page": 1}, "never answers 304 to its own ETag"
    for _ in range(_TRIES):
        first = probe.remote.get(path, query)
        again = probe.remote.get(path, query, first.headers.get("etag", ""))
        if again.is_unchanged:
            if not has_limit(first):
                return None
            # A 304 may lack the rate-limit headers, so also compare with the next full response.
            if spent_between(first, again) == 0 or spent_between(first, probe.remote.get(path, query)) == 1:
                return 0
            fault = "counts a 304 against the hourly limit"
    raise Differs(f"the list of {path} {fault}")


def lists(probe: Probe) -> str:
    pull, changes = probe.pull, ChangePoller()
    since = probe.snapshot_until("the pull request", bool).description.at

    def listed(which: str) -> Update | None:
        updates = changes.updated(probe.remote, which, since).updates
        return next((each for each in updates if each.number == pull.number), None)

    def has_head() -> bool:
        return bool((found := listed("pulls")) and found.head == (pull.head, probe.scratch.base))

    probe.waiter.until("the head in the list of pull requests", has_head, LIST_LAG)
    before = probe.waiter.until("the pull request in the list of issues", lambda: listed("issues"), LIST_LAG)
    probe.writes.post_comment("A comment of the probe, for a poll to find.")
    probe.waiter.until("a comment in the list of issues", lambda: listed("issues") not in (None, before), LIST_LAG)
    return "a poll sees a push and a comment"


def sweep(probe: Probe) -> str:
    number = probe.pull.number

    def agrees() -> bool:
        seen = read_snapshot(probe.remote, number)
        summaries = read_sweep(probe.remote, seen.taken_at - timedelta(minutes=1)).summaries
        summary = next((each for each in summaries if each.number == number), None)
        if not (summary and summary.pull and seen.pull):
            return False
        facts = [(each.head_sha, each.base_sha, each.statuses, each.ci.digest) for each in (summary.pull, seen.pull)]
        return facts[0] == facts[1] and summary.updated_at == seen.updated_at

    probe.waiter.until("the same head, checks and time as in a snapshot", agrees)
    return "a sweep and a snapshot agree on the pull request"
