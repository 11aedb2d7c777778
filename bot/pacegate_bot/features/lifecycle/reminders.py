"""After a wait, one comment to whoever has the turn, with the thing to do. Each later wait is twice as long."""

from collections.abc import Sequence
from datetime import timedelta

from pacegate_bot.features.lifecycle.snooze import is_exempt, key_if_granted, not_before, posted
from pacegate_bot.features.review.lgtm import givers
from pacegate_bot.messages import actions as say
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import GHOST, Access
from pacegate_bot.model.verdicts import Decision, Party, Requirement
from pacegate_bot.model.waiting_on import Nudge, NudgeKind, Phase, PhaseStart
from pacegate_bot.rules.activity import is_a_maintainer, last_activity, open_question
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature

_KIND = NudgeKind.REMINDER
_MOST_PEOPLE = 3  # for one thing to do
_LATE_NEWS = timedelta(hours=1)  # the author can ask about a failure before the bot has heard of it


def _reviewers(situation: RuleContext) -> list[str]:
    """Those who have taken it on or been asked, or else whom OWNERS suggests."""
    reviewed = {each.author for each in situation.snapshot.remarks if each.review_state}
    for people in (situation.snapshot.assignees | situation.pull.requested, reviewed):
        if found := sorted(each for each in people if is_a_maintainer(situation, each)):
            return [each for each in found if each not in givers(situation)] or found
    return situation.suggest_reviewers()


def _mergers(situation: RuleContext) -> list[str]:
    approvers = sorted(login for login, given in situation.approvals.items() if given)
    for people in (approvers, [situation.author.login], sorted(givers(situation)), _reviewers(situation)):
        if found := [each for each in people if situation.person(each).access >= Access.WRITE]:
            return found
    return []


def _requests(
    situation: RuleContext, watch: PhaseStart, owed: Sequence[Requirement]
) -> dict[tuple[str, ...], list[str]]:
    """What to ask of whom."""
    asked: list[tuple[Sequence[str], str]] = []
    phase, question = watch.phase, open_question(situation)
    if phase is Phase.RESPONSE and question and question.at >= watch.since - _LATE_NEWS:
        asked = [(_reviewers(situation), say.answer_question(question))]
    elif phase is Phase.RESPONSE:
        asked = [([situation.author.login], deed) for deed in [each.deed for each in owed] or [say.ANSWER]]
    elif phase is Phase.MERGE and not situation.merging:
        asked = [(_mergers(situation), say.MERGE)]
    elif phase in (Phase.REVIEW, Phase.TESTING):
        due = [each for each in owed if phase is Phase.TESTING or each.party is Party.MAINTAINERS]
        asked = [(each.people or _reviewers(situation), say.deed_of(each)) for each in due]
        asked = asked or [(_reviewers(situation), say.REVIEW)]
    requests: dict[tuple[str, ...], list[str]] = {}
    for people, deed in asked:
        if named := [each for each in people if each != GHOST and not situation.person(each).is_bot]:
            requests.setdefault(tuple(named[:_MOST_PEOPLE]), []).append(deed)
    return requests


def rule(situation: RuleContext, verdict: Decision) -> Decision:
    config, watch = situation.config.reminders, verdict.watch
    if not config or not watch or is_exempt(situation, config.exempt_labels):
        return Decision()
    if not (requests := _requests(situation, watch, verdict.owed)):
        return Decision()

    def has_the_turn(login: str) -> bool:
        """The other side's "any news?" does not put the reminder off."""
        return login == situation.author.login if watch.phase.is_authors else is_a_maintainer(situation, login)

    start = max(watch.since, last_activity(situation, has_the_turn))
    prefix = f"{_KIND}-{start.timestamp():.0f}-"
    earlier = posted(situation, prefix)
    # A warning of staleness has said it all.
    if len(earlier) >= config.times or any(at > start for at in posted(situation, NudgeKind.STALE)):
        return Decision()
    due = not_before(situation, max([start, *earlier]) + config.after * 2 ** len(earlier))
    if key := key_if_granted(situation, _KIND, prefix, due):
        return Decision(
            effects={key: Comment(say.reminder(requests, situation.snapshot.taken_at - start), lapses=True)}
        )
    return Decision(nudges={_KIND: Nudge(due, config.per_day)})


FEATURE = Feature(last_rule=rule)
