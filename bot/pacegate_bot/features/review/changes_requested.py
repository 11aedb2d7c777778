"""Blocks merging on "changes requested" reviews and unresolved threads, even if others have approved."""

from collections.abc import Iterator
from datetime import datetime

from pacegate_bot.features.review.lgtm import may_lgtm
from pacegate_bot.messages import actions as say
from pacegate_bot.model.decision import Decision, Party, Requirement, RequirementKind, from_author
from pacegate_bot.model.facts import ReviewState, Thread, UserComment
from pacegate_bot.rules.activity import is_a_maintainer, last_reply
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.rules.grants import APPROVE_ID, LGTM_ID
from pacegate_bot.rules.question_detection import needs_no_answer_from
from pacegate_runner.figures import counted


def rule(context: RuleContext) -> Decision:
    config, requirements = context.config.reviews, []
    if config.block_on_requested_changes and (reviewers := tuple(sorted(_change_requests(context)))):
        what = f"the changes requested by {' and '.join(reviewers)}"
        requirements.append(Requirement(what, party=Party.NOBODY, people=reviewers))
    if config.block_on_unresolved_threads and (threads := context.pull.unresolved_threads):
        what = f"{counted(len(threads), 'thread')} resolved"
        requirements.append(Requirement(what, action=say.RESOLVE, kind=RequirementKind.RESOLVED_THREADS))
    return Decision(requirements=tuple(requirements))


def awaiting_an_answer(context: RuleContext) -> Iterator[Requirement]:
    """Yield who must respond to each review or thread, blocking or not. A push or reply hands it to the reviewer."""
    head, replied_at = context.ledger.head, last_reply(context)
    for login, review in sorted(_change_requests(context).items()):
        was_pushed = review.reviewed_sha != head.sha and head.first_seen > review.at
        if was_pushed or replied_at > review.at or login in context.pull.requested:
            yield Requirement(f"another review by {login}", action=say.LOOK_AGAIN, people=(login,))
        else:
            yield from_author(f"an answer to {login}", say.answer_review(review))
    if threads := [each for each in context.pull.unresolved_threads if _is_unanswered(context, each, replied_at)]:
        yield from_author("answers in threads", say.answer_threads(threads))


def _is_unanswered(context: RuleContext, thread: Thread, replied_at: datetime) -> bool:
    """Whether a maintainer's thread waits for the author. It does not once that maintainer has lgtm'd or approved."""
    grants = context.ledger.history(LGTM_ID, APPROVE_ID)
    has_approved = any(each.author == thread.author and each.at >= thread.at for each in grants)
    is_latest = thread.at >= max(replied_at, context.ledger.head.first_seen)
    if not is_latest or has_approved or not is_a_maintainer(context, thread.author):
        return False
    comments = (each for each in context.snapshot.comments if each.url == thread.url)
    return not any(needs_no_answer_from(each, context.author.login) for each in comments)


def _change_requests(context: RuleContext) -> dict[str, UserComment]:
    reviews = (each for each in context.snapshot.comments if each.review_state not in (None, ReviewState.COMMENTED))
    latest = {review.author: review for review in sorted(reviews, key=lambda each: (each.at, each.id))}
    return {
        login: review
        for login, review in latest.items()
        if review.review_state is ReviewState.CHANGES_REQUESTED
        and may_lgtm(context, context.person(login))
        and not _is_withdrawn(context, review)
    }


def _is_withdrawn(context: RuleContext, review: UserComment) -> bool:
    """Whether the reviewer has since commented /lgtm or /approve, which withdraws the request as Approve does."""
    grants = context.ledger.history(LGTM_ID, APPROVE_ID)
    return any(each.author == review.author and each.at > review.at for each in grants)


FEATURE = Feature(rule=rule)
