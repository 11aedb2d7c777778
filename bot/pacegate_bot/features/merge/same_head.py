"""Handles open pull requests that have the same head commit. GitHub attaches statuses to commits, so they share one.

With the same base branch they are the same change, so one that is ready writes the status for all. With different base
branches, a green status would let a change that was reviewed under lax OWNERS into a strict branch, so each waits for
the others. An untrusted copy is closed, or anyone could stall a pull request by copying it.
"""

from collections.abc import Sequence

from pacegate_bot.model.decision import Decision, Requirement
from pacegate_bot.model.effects import Amend
from pacegate_bot.model.facts import SameHeadPull
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature


def blocking_pulls(others: Sequence[SameHeadPull], base_ref: str) -> list[int]:
    """Return the same-head pull requests to wait for: those for other base branches where none is ready."""
    ready_branches = {base_ref, *(each.base_ref for each in others if each.is_ready)}
    return [each.number for each in others if each.base_ref not in ready_branches]


def status_writers(others: Sequence[SameHeadPull], base_ref: str, number: int, is_ready: bool) -> list[int]:
    """Return the ready pull requests for the same base that write the status instead of this one. The oldest wins."""
    ready = (each.number for each in others if each.base_ref == base_ref and each.is_ready)
    return [each for each in ready if not is_ready or each < number]


def same_head_requirements(numbers: Sequence[int]) -> list[Requirement]:
    return [Requirement(f"#{number} ready too or closed (same commit)") for number in numbers]


def _closing_comment(original: int) -> str:
    return (
        f"I have closed this for now, because it has the same head commit as #{original}, which is ready to merge into "
        "another branch. GitHub gives a commit only one status, so this pull request would block that one. "
        f"Comment `/reopen` once #{original} is merged, or open a new pull request with a commit of your own."
    )


def rule(context: RuleContext, decision: Decision) -> Decision:
    snapshot = context.snapshot
    if snapshot.pull is None or not decision.requirements or context.is_trusted_work:
        return Decision()
    head = context.ledger.head
    # Anyone can open a pull request from someone else's branch, and so get each head as early as its author.
    is_from_anothers_branch = snapshot.pull.fork_owner != snapshot.author and not context.author.is_bot
    originals = [
        each.number
        for each in context.same_head_pulls
        if each.is_ready and each.base_ref != head.base_ref and each.author != snapshot.author
        if is_from_anothers_branch or each.since <= head.first_seen
    ]
    return close_copy(context, "twin", _closing_comment(originals[0])) if originals else Decision()


def close_copy(context: RuleContext, key_prefix: str, comment: str) -> Decision:
    """Close the pull request. The effect's key includes the last event, so that it is closed again if reopened."""
    head = context.ledger.head
    last_event = max((each.at for each in context.snapshot.events), default=head.first_seen)
    closing = Amend(is_open=False, confirmation=comment, lapses=True)
    return Decision(effects={f"{key_prefix}-{head.serial}-{last_event.timestamp():.0f}": closing})


FEATURE = Feature(last_rule=rule)
