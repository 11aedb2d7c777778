"""Keeps the bot quiet in shadow mode, and on pull requests that predate it until a person acts on them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.dispatch.find_commands import CommentCommands
from pacegate_bot.features.review.hold import lifted_under_another_bot
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import CancelBuild, Effect
from pacegate_bot.model.facts import Person
from pacegate_bot.model.waiting_on import is_nudge_key
from pacegate_bot.rules.context import RuleContext


def with_quiet_state(
    context: RuleContext, new_comments: Sequence[CommentCommands], installed_at: datetime, was_pushed: bool
) -> RuleContext:
    """Set or clear the ledger's `quiet_since`. `installed_at` is when the bot started on this repository."""
    snapshot, ledger = context.snapshot, context.ledger
    is_found_open = any(each.is_history and each.comment.key == snapshot.description.key for each in new_comments)
    since = installed_at if is_found_open else ledger.quiet_since
    is_adopting = since is not None
    if context.config.mode == "shadow":
        since = snapshot.taken_at
    elif since and (was_pushed or _has_anyone_acted(context, new_comments, since)):
        since = None
    entries = (*ledger.entries, *(lifted_under_another_bot(context) if is_adopting or since else ()))
    return replace(context, ledger=replace(ledger, quiet_since=since, entries=entries), is_adopting=is_adopting)


def _has_anyone_acted(context: RuleContext, new_comments: Sequence[CommentCommands], since: datetime) -> bool:
    actors = {each.actor for each in context.snapshot.events if each.at > since} - {context.bot_login}
    actors |= {each.comment.author for each in new_comments if not each.is_history}
    actors |= {each.author for each in context.ledger.entries if each.at > since}  # e.g. an earlier /reopen
    return any(not Person(login).is_bot for login in actors)


def quieted(decision: Decision) -> Decision:
    """Drop new comments and visible effects. The rules ask for them again, so they happen once someone acts."""
    notices = {key: each and replace(each, only_if_posted=True) for key, each in decision.notices.items()}
    nudges = {key: effect for key, effect in decision.effects.items() if is_nudge_key(key)}
    return replace(decision, notices=notices, effects=invisible(dict(decision.effects)) | nudges)


def invisible(effects: dict[str, Effect]) -> dict[str, Effect]:
    """Keep only the effects that write nothing to GitHub."""
    return {key: effect for key, effect in effects.items() if isinstance(effect, CancelBuild)}
