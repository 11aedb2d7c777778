"""Replies to /assign, /cc and /auto-cc, and to GitHub's refusals of them."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, series

NOBODY_LEFT_TO_ASK = "enough reviewers have been asked, or OWNERS names no more. `/cc @LOGIN` asks any collaborator."


def not_logins(words: Sequence[str], command: str) -> str:
    what = "a GitHub login" + (" or one of this organisation's teams" if command.endswith("cc") else "")
    return f"{series(map(code, words))} cannot be {what}. Write names as in `{command} @ana @bo`."


def too_many(limit: int) -> str:
    return f"GitHub allows at most {limit} reviewers, so I requested none of these."


def not_requested(names: Sequence[str]) -> str:
    return (
        f"GitHub did not let me request a review from {series(map(code, names))}. "
        "A reviewer must be a collaborator, and cannot be the author."
    )


def not_assigned(logins: Sequence[str]) -> str:
    return (
        f"GitHub did not let me assign {series(map(code, logins))}. "
        "It allows up to ten assignees, each a collaborator or someone who has commented here."
    )
