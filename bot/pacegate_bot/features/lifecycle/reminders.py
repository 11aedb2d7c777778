"""Reminds the people whom a pull request is waiting on, and says what they need to do.

The clock starts when the phase began or when those people last acted, and each later wait is twice as long. When a
reminder is due, the rule asks for a nudge, and comments only after a sweep has granted it: see snooze.py.
"""

from collections.abc import Sequence
from datetime import timedelta

from pacegate_bot.features.lifecycle import text as say
from pacegate_bot.features.lifecycle.snooze import is_exempt, key_if_granted, not_before, posted
from pacegate_bot.features.review.lgtm import givers
from pacegate_bot.messages import actions
from pacegate_bot.model.decision import Decision, LifecycleDecision, Party, Requirement
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import GHOST, Access
from pacegate_bot.model.waiting_on import Nudge, NudgeKind, Phase, PhaseStart
from pacegate_bot.rules.activity import is_a_maintainer, last_activity, open_question
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_KIND = NudgeKind.REMINDER
_MAX_MENTIONS = 3  # for each request
_RESULT_LAG = timedelta(hours=1)  # the author can ask about a failure before the bot has heard of it


def _reviewers(context: RuleContext) -> list[str]:
    """Return the maintainers who are assigned, requested or have reviewed, or else those whom OWNERS suggests."""
    reviewed = {each.author for each in context.snapshot.comments if each.review_state}
    for people in (context.snapshot.assignees | context.pull.requested, reviewed):
        if found := sorted(each for each in people if is_a_maintainer(context, each)):
            return [each for each in found if each not in givers(context)] or found
    return context.suggest_reviewers()


def _mergers(context: RuleContext) -> list[str]:
    approvers = sorted(login for login, given in context.approvals.items() if given)
    for people in (approvers, [context.author.login], sorted(givers(context)), _reviewers(context)):
        if found := [each for each in people if context.person(each).access >= Access.WRITE]:
            return found
    return []


def _requests(context: RuleContext, start: PhaseStart, owed: Sequence[Requirement]) -> dict[tuple[str, ...], list[str]]:
    """Map each group of people to the actions that they are asked for."""
    asked: list[tuple[Sequence[str], str]] = []
    phase, question = start.phase, open_question(context)
    if phase is Phase.RESPONSE and question and question.at >= start.since - _RESULT_LAG:
        asked = [(_reviewers(context), say.answer_question(question))]
    elif phase is Phase.RESPONSE:
        asked = [([context.author.login], action) for action in [each.action for each in owed] or [say.ANSWER]]
    elif phase is Phase.MERGE and not context.merging:
        asked = [(_mergers(context), say.MERGE)]
    elif phase in (Phase.REVIEW, Phase.TESTING):
        due = [each for each in owed if phase is Phase.TESTING or each.party is Party.MAINTAINERS]
        asked = [(each.people or _reviewers(context), say.action_for(each)) for each in due]
        asked = asked or [(_reviewers(context), actions.REVIEW)]
    requests: dict[tuple[str, ...], list[str]] = {}
    for people, action in asked:
        if named := [each for each in people if each != GHOST and not context.person(each).is_bot]:
            requests.setdefault(tuple(named[:_MAX_MENTIONS]), []).append(action)
    return requests


def rule(context: RuleContext, decision: Decision) -> Decision:
    config, phase_start = context.config.reminders, decision.lifecycle.phase_start
    if not config or not phase_start or is_exempt(context, config.exempt_labels):
        return Decision()
    if not (requests := _requests(context, phase_start, decision.lifecycle.owed)):
        return Decision()

    def is_waited_on(login: str) -> bool:
        """Whether this person's activity restarts the clock. A ping from the other side does not."""
        return login == context.author.login if phase_start.phase.is_authors else is_a_maintainer(context, login)

    start = max(phase_start.since, last_activity(context, is_waited_on))
    prefix = f"{_KIND}-{start.timestamp():.0f}-"
    earlier = posted(context, prefix)
    # No reminder follows a stale warning.
    if len(earlier) >= config.times or any(at > start for at in posted(context, NudgeKind.STALE)):
        return Decision()
    due = not_before(context, max([start, *earlier]) + config.after * 2 ** len(earlier))
    if key := key_if_granted(context, _KIND, prefix, due):
        return Decision(effects={key: Comment(say.reminder(requests, context.snapshot.taken_at - start), lapses=True)})
    return Decision(lifecycle=LifecycleDecision(nudges={_KIND: Nudge(due, config.per_day)}))


FEATURE = Feature(last_rule=rule)
