"""With `merge: {queue: github}`, keeps a pull request in GitHub's merge queue for as long as it is ready.

An effect happens once per key, so a pull request that GitHub or a person removed stays out until it becomes ready
again. The keys count rounds: a round ends when a queued pull request stops being ready, is closed or becomes a draft.
If GitHub refuses to enqueue it, another attempt follows in the same round once its reviews or checks change.
"""

import hashlib
from itertools import count

from pacegate_bot.features.ci.external_status import newest_reports
from pacegate_bot.features.merge import github_queue_text as say
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import SetQueued
from pacegate_bot.model.merge_groups import attempt_key, intent_key, refusal_key
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_ENTERED, _LEFT = "enqueue-", "dequeue-"


def _is_for_githubs_queue(context: RuleContext) -> bool:
    return context.merging is not None and context.merging.queue == "github"


def _round(context: RuleContext) -> int:
    return next(each for each in count() if f"{_LEFT}{each}" not in context.ledger.effect_keys)


def _has_done(context: RuleContext, prefix: str) -> bool:
    return any(key.startswith(prefix) for key in context.ledger.effect_keys)


def _leave(context: RuleContext) -> Decision:
    pull, round_number = context.pull, _round(context)
    if not _has_done(context, f"{_ENTERED}{round_number}-"):
        return Decision()
    return Decision(effects={f"{_LEFT}{round_number}": SetQueued(False, pull.node_id, pull.head_sha)})


def _conditions(context: RuleContext) -> str:
    """Return a digest of the reviews and checks that GitHub's own rules may be waiting for."""
    pull = context.pull
    reviews = [(each.id, each.review_state) for each in context.snapshot.comments if each.review_state]
    checks = sorted((each.origin, each.name, each.progress) for each in newest_reports(pull.ci))
    jobs = sorted((name, job.state) for name, job in context.current_jobs.items())
    facts = pull.review_decision, reviews, len(pull.unresolved_threads), checks, jobs, pull.is_queued
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _next_attempt(context: RuleContext) -> str | None:
    """Return the next attempt's key, or None if an attempt for this head and round succeeded or is in progress."""
    ledger, intent = context.ledger, f"{_ENTERED}{_round(context)}-{context.ledger.head.serial}"
    attempts = [key for key in ledger.effect_keys if intent_key(key) == intent]
    if context.pull.is_queued and not attempts and _has_done(context, _ENTERED):
        return f"{intent}-meanwhile"  # an older entry is queued; keep the intent unused for when GitHub drops it
    return (
        attempt_key(intent, _conditions(context)) if all(refusal_key(key) in ledger.posts for key in attempts) else None
    )


def _enter(context: RuleContext) -> Decision:
    pull = context.pull
    # GitHub requires the same checks of a pull request as of its group.
    later = context.jobs_for("before_merge")
    checks = tuple(
        say.no_run(name, pull.head_sha, say.RUNS_IN_QUEUE if name in later else say.NOT_NEEDED)
        for name in context.config.all_jobs
        if name not in context.current_jobs
    )
    attempt = _next_attempt(context)
    return Decision(checks=checks, effects={attempt: SetQueued(True, pull.node_id, pull.head_sha)} if attempt else {})


def while_open(context: RuleContext, decision: Decision) -> Decision:
    if not _is_for_githubs_queue(context):
        return Decision()
    return _leave(context) if decision.requirements or context.pull.is_draft else _enter(context)


def once_closed(context: RuleContext) -> Decision:
    may_be_reopened = not (context.snapshot.is_open or context.pull.is_merged)
    return _leave(context) if may_be_reopened and _is_for_githubs_queue(context) else Decision()


FEATURE = Feature(rule=once_closed, rule_runs_when_closed=True, last_rule=while_open)
