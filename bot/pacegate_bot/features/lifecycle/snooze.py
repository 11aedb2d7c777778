"""What reminders and staleness share: /snooze, and speaking only when a sweep has granted it."""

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

_LONGEST_SNOOZE = timedelta(days=365)
_WHO = "The author, collaborators and members"

SNOOZE = Command(
    id="snooze",
    usage="/snooze 2w",
    does="No reminder, warning or closing for that long.",
    who=_WHO,
    forms=(rf"/snooze( (?P<argument>(?!{CANCEL_WORD}).*))?",),
    on_issues=True,
)
WAKE = Command(
    id="snooze-cancel",
    usage="/snooze cancel",
    does="Ends that.",
    who=_WHO,
    forms=(rf"/snooze {CANCEL_WORD}.*",),
    on_issues=True,
)


def _obstacle(context: RuleContext, invocation: Invocation) -> str | None:
    if not context.config.reminders and not context.config.stale:
        return say.NOTHING_TO_SNOOZE
    return None if context.is_involved(invocation.person) else say.MAY_NOT_SNOOZE


def _span(argument: str) -> timedelta | None:
    """A reason may follow it."""
    try:
        span = duration(argument.partition(" ")[0].rstrip(",:"))
    except ValueError:
        return None
    return span if timedelta(hours=1) <= span <= _LONGEST_SNOOZE else None  # `1m` is surely meant as a month


def snooze(context: RuleContext, invocation: Invocation) -> Outcome:
    if reason := _obstacle(context, invocation):
        return refuse(reason)
    span = _span(invocation.argument)
    return Outcome(answer=say.snoozed(invocation.remark.at + span)) if span else refuse(say.HOW_LONG)


def wake(context: RuleContext, invocation: Invocation) -> Outcome:
    return refuse(reason) if (reason := _obstacle(context, invocation)) else Outcome()


def not_before(context: RuleContext, due: datetime) -> datetime:
    last = next(reversed(context.ledger.history(SNOOZE.id, WAKE.id)), None)
    return max(due, last.at + (_span(last.argument) or timedelta(0))) if last else due


def is_exempt(context: RuleContext, labels: Iterable[str]) -> bool:
    """Under a broken config, nobody can tell what a pull request waits for."""
    return bool(context.policy.config_problems) or any(map(context.has_label, labels))


def key_if_granted(context: RuleContext, kind: NudgeKind, prefix: str, due: datetime) -> str | None:
    granted = context.ledger.nudges_granted.get(kind, NEVER)
    return f"{prefix}{granted.timestamp():.0f}" if granted >= due else None


def posted(context: RuleContext, prefix: str) -> list[datetime]:
    """When the comments with such keys went out. That of one since deleted is when it was granted."""
    times = {each.id: each.at for each in context.snapshot.comments}
    return sorted(
        times.get(post.remote_id) or datetime.fromtimestamp(int(key.rpartition("-")[2]), UTC)
        for key, post in context.ledger.posts.items()
        if key.startswith(post_key(prefix)) and post.remote_id
    )


FEATURE = Feature(commands={SNOOZE: snooze, WAKE: wake})
