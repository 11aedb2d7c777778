"""With `merge: {queue: github}`, a pull request is in GitHub's merge queue while it is ready.

An effect happens once for its key, so what GitHub or a person has removed stays out until it is ready anew. The keys
count the turns: one ends whenever a pull request that was queued stops being ready, is closed, or becomes a draft.
Within a turn, an offer that GitHub has refused is followed by another once the reviews or the checks have changed.
"""

import hashlib
from itertools import count

from pacegate_bot.features.ci.external_status import newest_reports
from pacegate_bot.features.merge import github_queue_text as say
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import SetQueued
from pacegate_bot.model.merge_groups import offer_key, refusal_key, wish_key
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_ENTERED, _LEFT = "enqueue-", "dequeue-"


def _is_for_githubs_queue(context: RuleContext) -> bool:
    return context.merging is not None and context.merging.queue == "github"


def _turn(context: RuleContext) -> int:
    return next(each for each in count() if f"{_LEFT}{each}" not in context.ledger.effect_keys)


def _has_done(context: RuleContext, prefix: str) -> bool:
    return any(key.startswith(prefix) for key in context.ledger.effect_keys)


def _leave(context: RuleContext) -> Decision:
    pull, turn = context.pull, _turn(context)
    if not _has_done(context, f"{_ENTERED}{turn}-"):
        return Decision()
    return Decision(effects={f"{_LEFT}{turn}": SetQueued(False, pull.node_id, pull.head_sha)})


def _conditions(context: RuleContext) -> str:
    """A digest of what GitHub's own rules may be waiting for."""
    pull = context.pull
    reviews = [(each.id, each.review_state) for each in context.snapshot.comments if each.review_state]
    checks = sorted((each.origin, each.name, each.progress) for each in newest_reports(pull.ci))
    jobs = sorted((name, job.state) for name, job in context.current_jobs.items())
    facts = pull.review_decision, reviews, len(pull.unresolved_threads), checks, jobs, pull.is_queued
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _next_offer(context: RuleContext) -> str | None:
    """None once an offer of this head and turn has been taken, and while one is under way."""
    ledger, intent = context.ledger, f"{_ENTERED}{_turn(context)}-{context.ledger.head.serial}"
    offers = [key for key in ledger.effect_keys if wish_key(key) == intent]
    if context.pull.is_queued and not offers and _has_done(context, _ENTERED):
        return (
            f"{intent}-meanwhile"  # that entry is from before, and once GitHub drops it the wish must still be unspent
        )
    return offer_key(intent, _conditions(context)) if all(refusal_key(key) in ledger.posts for key in offers) else None


def _enter(context: RuleContext) -> Decision:
    pull = context.pull
    # GitHub requires the same checks of a pull request as of its group.
    later = context.jobs_for("before_merge")
    checks = tuple(
        say.no_run(name, pull.head_sha, say.LEFT_TO_THE_GROUP if name in later else say.NOT_CALLED_FOR)
        for name in context.config.all_jobs
        if name not in context.current_jobs
    )
    offer = _next_offer(context)
    return Decision(checks=checks, effects={offer: SetQueued(True, pull.node_id, pull.head_sha)} if offer else {})


def while_open(context: RuleContext, decision: Decision) -> Decision:
    if not _is_for_githubs_queue(context):
        return Decision()
    return _leave(context) if decision.needs or context.pull.is_draft else _enter(context)


def once_closed(context: RuleContext) -> Decision:
    may_be_reopened = not (context.snapshot.is_open or context.pull.is_merged)
    return _leave(context) if may_be_reopened and _is_for_githubs_queue(context) else Decision()


FEATURE = Feature(rule=once_closed, rule_runs_when_closed=True, last_rule=while_open)
