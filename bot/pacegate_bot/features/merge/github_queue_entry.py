"""With `merge: {queue: github}`, a pull request is in GitHub's merge queue while it is ready.

An effect happens once for its key, so what GitHub or a person has removed stays out until it is ready anew. The keys
count the turns: one ends whenever a pull request that was queued stops being ready, is closed, or becomes a draft.
Within a turn, an offer that GitHub has refused is followed by another once the reviews or the checks have changed.
"""

import hashlib
from itertools import count

from pacegate_bot.features.ci.external_status import newest_reports
from pacegate_bot.features.merge import github_queue_text as say
from pacegate_bot.model.effects import SetQueued
from pacegate_bot.model.merge_groups import offer_key, refusal_key, wish_key
from pacegate_bot.model.verdicts import Decision
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_ENTERED, _LEFT = "enqueue-", "dequeue-"


def _is_for_githubs_queue(situation: RuleContext) -> bool:
    return situation.merging is not None and situation.merging.queue == "github"


def _turn(situation: RuleContext) -> int:
    return next(each for each in count() if f"{_LEFT}{each}" not in situation.ledger.effect_keys)


def _has_done(situation: RuleContext, prefix: str) -> bool:
    return any(key.startswith(prefix) for key in situation.ledger.effect_keys)


def _leave(situation: RuleContext) -> Decision:
    pull, turn = situation.pull, _turn(situation)
    if not _has_done(situation, f"{_ENTERED}{turn}-"):
        return Decision()
    return Decision(effects={f"{_LEFT}{turn}": SetQueued(False, pull.node_id, pull.head_sha)})


def _conditions(situation: RuleContext) -> str:
    """A digest of what GitHub's own rules may be waiting for."""
    pull = situation.pull
    reviews = [(each.id, each.review_state) for each in situation.snapshot.remarks if each.review_state]
    checks = sorted((each.origin, each.name, each.progress) for each in newest_reports(pull.ci))
    jobs = sorted((name, job.state) for name, job in situation.current_jobs.items())
    facts = pull.review_decision, reviews, len(pull.unresolved_threads), checks, jobs, pull.is_queued
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _next_offer(situation: RuleContext) -> str | None:
    """None once an offer of this head and turn has been taken, and while one is under way."""
    ledger, wish = situation.ledger, f"{_ENTERED}{_turn(situation)}-{situation.ledger.head.serial}"
    offers = [key for key in ledger.effect_keys if wish_key(key) == wish]
    if situation.pull.is_queued and not offers and _has_done(situation, _ENTERED):
        return f"{wish}-meanwhile"  # that entry is from before, and once GitHub drops it the wish must still be unspent
    return offer_key(wish, _conditions(situation)) if all(refusal_key(key) in ledger.posts for key in offers) else None


def _enter(situation: RuleContext) -> Decision:
    pull = situation.pull
    # GitHub requires the same checks of a pull request as of its group.
    later = situation.jobs_for("before_merge")
    checks = tuple(
        say.no_run(name, pull.head_sha, say.LEFT_TO_THE_GROUP if name in later else say.NOT_CALLED_FOR)
        for name in situation.config.all_jobs
        if name not in situation.current_jobs
    )
    offer = _next_offer(situation)
    return Decision(checks=checks, effects={offer: SetQueued(True, pull.node_id, pull.head_sha)} if offer else {})


def while_open(situation: RuleContext, verdict: Decision) -> Decision:
    if not _is_for_githubs_queue(situation):
        return Decision()
    return _leave(situation) if verdict.needs or situation.pull.is_draft else _enter(situation)


def once_closed(situation: RuleContext) -> Decision:
    may_be_reopened = not (situation.snapshot.is_open or situation.pull.is_merged)
    return _leave(situation) if may_be_reopened and _is_for_githubs_queue(situation) else Decision()


FEATURE = Feature(rule=once_closed, rule_runs_when_closed=True, last_rule=while_open)
