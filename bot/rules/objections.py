"""Requested changes and unresolved threads hold a pull request, whoever else has approved it."""

from bot.model.facts import Remark, ReviewState
from bot.model.verdicts import Need, Verdict
from bot.rules.feature import Feature
from bot.rules.lgtm import may_lgtm
from bot.rules.situation import Situation
from bot.rules.standing import APPROVE_ID, LGTM_ID
from runners.figures import counted


def rule(situation: Situation) -> Verdict:
    config, needs = situation.config.reviews, []
    if config.block_on_requested_changes and (objectors := _objectors(situation)):
        needs.append(Need(f"the changes requested by {' and '.join(objectors)}"))
    if config.block_on_unresolved_threads and (threads := situation.pull.unresolved_threads):
        needs.append(Need(f"{counted(threads, 'thread')} resolved"))
    return Verdict(needs=tuple(needs))


def _objectors(situation: Situation) -> list[str]:
    reviews = (each for each in situation.snapshot.remarks if each.review_state not in (None, ReviewState.COMMENTED))
    latest = {review.author: review for review in sorted(reviews, key=lambda each: (each.at, each.id))}
    return sorted(
        login
        for login, review in latest.items()
        if review.review_state is ReviewState.CHANGES_REQUESTED
        and may_lgtm(situation, situation.person(login))
        and not _is_withdrawn(situation, review)
    )


def _is_withdrawn(situation: Situation, review: Remark) -> bool:
    """GitHub has no way to withdraw but to approve, so a later /lgtm or /approve does too."""
    grants = situation.ledger.history(LGTM_ID, APPROVE_ID)
    return any(each.author == review.author and each.at > review.at for each in grants)


FEATURE = Feature(rule=rule)
