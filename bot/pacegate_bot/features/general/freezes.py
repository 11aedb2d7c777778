"""Recognises the issues that freeze merging, and reopens one that its untrusted author has closed."""

from datetime import timedelta

from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import Amend
from pacegate_bot.model.facts import Access, EventKind, Person, Snapshot
from pacegate_bot.model.labels import normalized
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.config import Config

_REOPEN_WITHIN = timedelta(days=1)  # a comment on an old issue must not bring its freeze back
_REOPENED = (
    "I have reopened this, because it freezes merging. "
    "Someone with write access or a member can close it, or take the label off."
)


def is_a_freeze(snapshot: Snapshot, config: Config) -> bool:
    if config.merge is None or snapshot.pull:
        return False
    return normalized(config.merge.blocker_label) in map(normalized, snapshot.labels)


def may_end_freeze(author: Person, bot_login: str) -> bool:
    """Whether this author may end a freeze by closing their issue. An App may: its issues are never reopened."""
    return author.access >= Access.WRITE or author.is_member or author.is_bot or author.login == bot_login


def rule(context: RuleContext) -> Decision:
    """Reopen the freeze if needed. GitHub lets anyone close their own issue, including an untrusted reporter."""
    snapshot, author = context.snapshot, context.author
    closing = next((each for each in reversed(snapshot.events) if each.kind is EventKind.CLOSED), None)
    if not is_a_freeze(snapshot, context.config) or closing is None or closing.actor != author.login:
        return Decision()
    if may_end_freeze(author, context.bot_login) or snapshot.taken_at - closing.at > _REOPEN_WITHIN:
        return Decision()
    reopening = Amend(is_open=True, confirmation=_REOPENED, lapses=True)
    return Decision(effects={f"freeze-{closing.at.timestamp():.0f}": reopening})


FEATURE = Feature(closed_issue_rule=rule)
