"""/snooze, and the timing that reminders and stale warnings share.

A rule does not post as soon as a comment is due. It returns a Nudge with the due time, and a sweep grants nudges up to
the repository's daily limit, so that enabling the feature floods nobody. The next reconcile sees the grant and posts.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from pacegate_bot.commands.declaration import CANCEL_WORD, Command
from pacegate_bot.features.lifecycle import text as say
from pacegate_bot.model.ledger import post_key
from pacegate_bot.model.waiting_on import NudgeKind
from pacegate_bot.rules.activity import NEVER
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.settings.values import duration

_MAX_SNOOZE = timedelta(days=365)
_WHO = "The author, collaborators and members"

SNOOZE = Command(
    id="snooze",
    usage="/snooze 2w",
    does="Pauses reminders, stale warnings and automatic closing for that long.",
    who=_WHO,
    forms=(rf"/snooze( (?P<argument>(?!{CANCEL_WORD}).*))?",),
    on_issues=True,
)
WAKE = Command(
    id="snooze-cancel",
    usage="/snooze cancel",
    does="Ends the snooze.",
    who=_WHO,
    forms=(rf"/snooze {CANCEL_WORD}.*",),
    on_issues=True,
)


def _refusal_reason(context: RuleContext, invocation: Invocation) -> str | None:
    if not context.config.reminders and not context.config.stale:
        return say.NOTHING_TO_SNOOZE
    return None if context.is_involved(invocation.person) else say.MAY_NOT_SNOOZE


def _duration(argument: str) -> timedelta | None:
    """Parse the duration at the start of the argument, ignoring any reason after it. None if it is invalid."""
    try:
        span = duration(argument.partition(" ")[0].rstrip(",:"))
    except ValueError:
        return None
    return span if timedelta(hours=1) <= span <= _MAX_SNOOZE else None  # `1m` is surely meant as a month


def snooze(context: RuleContext, invocation: Invocation) -> Outcome:
    if reason := _refusal_reason(context, invocation):
        return refuse(reason)
    span = _duration(invocation.argument)
    return Outcome(answer=say.snoozed(invocation.comment.at + span)) if span else refuse(say.HOW_LONG)


def wake(context: RuleContext, invocation: Invocation) -> Outcome:
    return refuse(reason) if (reason := _refusal_reason(context, invocation)) else Outcome()


def not_before(context: RuleContext, due: datetime) -> datetime:
    """Postpone `due` to the end of the snooze, if there is one."""
    last = next(reversed(context.ledger.history(SNOOZE.id, WAKE.id)), None)
    return max(due, last.at + (_duration(last.argument) or timedelta(0))) if last else due


def is_exempt(context: RuleContext, labels: Iterable[str]) -> bool:
    """Whether it has an exempt label, or the config is broken, which leaves its requirements unknown."""
    return bool(context.policy.config_problems) or any(map(context.has_label, labels))


def key_if_granted(context: RuleContext, kind: NudgeKind, prefix: str, due: datetime) -> str | None:
    """Return the key for the comment if a sweep has granted the nudge since it fell due."""
    granted = context.ledger.nudges_granted.get(kind, NEVER)
    return f"{prefix}{granted.timestamp():.0f}" if granted >= due else None


def posted(context: RuleContext, prefix: str) -> list[datetime]:
    """Return when the comments with this key prefix were posted. For a deleted one, use the time of its grant."""
    times = {each.id: each.at for each in context.snapshot.comments}
    return sorted(
        times.get(post.remote_id) or datetime.fromtimestamp(int(key.rpartition("-")[2]), UTC)
        for key, post in context.ledger.posts.items()
        if key.startswith(post_key(prefix)) and post.remote_id
    )


FEATURE = Feature(commands={SNOOZE: snooze, WAKE: wake})
