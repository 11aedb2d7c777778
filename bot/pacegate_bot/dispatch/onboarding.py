"""Pull requests that were open before the bot came, and shadow mode: when the bot holds its tongue."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.dispatch.find_commands import CommentCommands
from pacegate_bot.features.review.hold import lifted_under_another_bot
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import CancelBuild, Effect
from pacegate_bot.model.facts import Person
from pacegate_bot.model.waiting_on import is_of_a_nudge
from pacegate_bot.rules.context import RuleContext


def settle_in(
    context: RuleContext, readings: Sequence[CommentCommands], came_at: datetime, was_pushed: bool
) -> RuleContext:
    """Records whether the bot is quiet here. `came_at` is when its own time in the repository began."""
    snapshot, ledger = context.snapshot, context.ledger
    is_found_open = any(each.is_history and each.remark.key == snapshot.description.key for each in readings)
    since = came_at if is_found_open else ledger.quiet_since
    is_adopting = since is not None
    if context.config.mode == "shadow":
        since = snapshot.taken_at
    elif since and (was_pushed or _has_anyone_acted(context, readings, since)):
        since = None
    entries = (*ledger.entries, *(lifted_under_another_bot(context) if is_adopting or since else ()))
    return replace(context, ledger=replace(ledger, quiet_since=since, entries=entries), is_adopting=is_adopting)


def _has_anyone_acted(context: RuleContext, readings: Sequence[CommentCommands], since: datetime) -> bool:
    actors = {each.actor for each in context.snapshot.events if each.at > since} - {context.bot_login}
    actors |= {each.remark.author for each in readings if not each.is_history}
    actors |= {each.author for each in context.ledger.entries if each.at > since}  # as a /reopen, a pass ago
    return any(not Person(login).is_bot for login in actors)


def hushed(decision: Decision) -> Decision:
    """What is left out is wanted again in every pass, so it happens once someone acts."""
    notices = {key: each and replace(each, only_if_posted=True) for key, each in decision.notices.items()}
    rationed = {key: effect for key, effect in decision.effects.items() if is_of_a_nudge(key)}
    return replace(decision, notices=notices, effects=unseen(dict(decision.effects)) | rationed)


def unseen(effects: dict[str, Effect]) -> dict[str, Effect]:
    return {key: effect for key, effect in effects.items() if isinstance(effect, CancelBuild)}
