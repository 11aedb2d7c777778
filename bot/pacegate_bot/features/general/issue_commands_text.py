"""Replies to /close, /reopen, /retitle and /milestone, and to the closing of a freeze."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, series

MAY_NOT_CLOSE = "only the author or a collaborator can close this, unless someone else has marked it stale or rotten."
MAY_NOT_REOPEN = "only the author or a collaborator can reopen this."
MAY_NOT_END_FREEZE = "this issue freezes merging, so only people with write access and members can close it."
MAY_NOT_FREEZE = "this issue would freeze merging, so only people with write access and members can reopen it."
FREEZE_REOPENED = (
    "I have reopened this, because it freezes merging. "
    "Someone with write access or a member can close it, or take the label off."
)
MAY_NOT_RETITLE = "this needs write access or membership of the organisation. The author can edit the title."
WOULD_CLOSE_AN_ISSUE = "such a title can close an issue by accident. Put those words in the description instead."


def not_a_maintainer(maintainers: Sequence[str]) -> str:
    return f"only {series(map(code, maintainers), 'or') or 'people with write access'} can set the milestone."


def no_such_milestone(titles: Sequence[str]) -> str:
    if not titles:
        return "this repository has no open milestone."
    return f"name one of the open milestones, {series(map(code, titles), 'or', limit=20)}, or `clear`."


def not_amended(reason: str) -> str:
    return f"GitHub did not let me make that change: {code(reason)}"
