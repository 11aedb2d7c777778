"""Detects a snapshot that is older than a command that a webhook delivered."""

from collections.abc import Sequence

from pacegate_bot.dispatch.find_commands import CommentCommands
from pacegate_bot.dispatch.head_history import LAG_ALLOWANCE
from pacegate_bot.model.facts import Medium, Snapshot


def lags_a_command(snapshot: Snapshot, new_comments: Sequence[CommentCommands]) -> bool:
    """Whether a recent command is missing from the snapshot. A command that only blocks is safe to run anyway.

    Such a snapshot may also miss what came before the command: an earlier command, a push, or a reopening.
    """
    shown = {each.key for each in snapshot.comments}
    since = max(snapshot.updated_at or snapshot.taken_at, snapshot.taken_at - LAG_ALLOWANCE)
    return any(
        each.comment.at > since and each.comment.key not in shown and each.comment.medium is not Medium.BUTTON
        for each in new_comments
        if not all(matched.command.only_blocks for matched in each.commands)
    )
