"""Tells a snapshot that is older than a command which a webhook has brought."""

from collections.abc import Sequence

from pacegate_bot.dispatch.find_commands import CommentCommands
from pacegate_bot.dispatch.head_history import LAG_ALLOWANCE
from pacegate_bot.model.facts import Medium, Snapshot


def trails_a_command(snapshot: Snapshot, readings: Sequence[CommentCommands]) -> bool:
    """It may then lack what came before that command too: an earlier one, a push, or a reopening.

    A command that only blocks is safe to obey at once.
    """
    shown = {each.key for each in snapshot.comments}
    since = max(snapshot.updated_at or snapshot.taken_at, snapshot.taken_at - LAG_ALLOWANCE)
    return any(
        each.remark.at > since and each.remark.key not in shown and each.remark.medium is not Medium.BUTTON
        for each in readings
        if not all(request.command.only_blocks for request in each.requests)
    )
