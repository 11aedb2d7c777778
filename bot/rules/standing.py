"""Replays the ledger's grants and withdrawals, to find whose word stands."""

from collections.abc import Collection

from bot.model.facts import ReviewState, Snapshot
from bot.model.ledger import Entry, Ledger
from bot.settings.review import ApproveConfig

# The ids of the commands that more than one feature looks for.
LGTM_ID, LGTM_CANCEL_ID = "lgtm", "lgtm-cancel"
APPROVE_ID, APPROVE_CANCEL_ID = "approve", "approve-cancel"
ACCEPT_ID, ACCEPT_CANCEL_ID = "accept-perf", "accept-perf-cancel"


def standing(snapshot: Snapshot, ledger: Ledger, grants: Collection[str], cancels: Collection[str]) -> list[Entry]:
    """Their history. Dismissing a review voids the grants in it, and in its author's earlier reviews."""
    reviews = [remark for remark in snapshot.remarks if remark.review_state]
    dismissed = {each.author: each.id for each in reviews if each.review_state is ReviewState.DISMISSED}
    void = {each.key for each in reviews if each.id <= dismissed.get(each.author, 0)}
    return [
        each for each in ledger.history(*grants, *cancels) if each.command in cancels or each.remark_key not in void
    ]


def approvals(snapshot: Snapshot, ledger: Ledger, config: ApproveConfig) -> dict[str, list[Entry]]:
    """For each person who has spoken, their approvals since they last withdrew, oldest first."""
    grants, cancels = {APPROVE_ID}, {APPROVE_CANCEL_ID}
    if config.lgtm_acts_as_approve:
        grants, cancels = grants | {LGTM_ID}, cancels | {LGTM_CANCEL_ID}
    found: dict[str, list[Entry]] = {}
    for entry in standing(snapshot, ledger, grants, cancels):
        if not entry.by_button or (entry.command in (APPROVE_ID, APPROVE_CANCEL_ID) and not config.ignore_review_state):
            found[entry.author] = [*found.get(entry.author, ()), entry] if entry.command in grants else []
    return found
