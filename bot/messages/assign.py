"""Texts about /assign."""

from collections.abc import Sequence

from bot.messages.markup import code, series


def not_logins(words: Sequence[str]) -> str:
    return f"{series(map(code, words))} cannot be a GitHub login. Write names as in `/assign @ana @bo`."


def not_assigned(logins: Sequence[str]) -> str:
    return (
        f"GitHub did not let me assign {series(map(code, logins))}. "
        "It takes up to ten assignees, each a collaborator or someone who has commented here."
    )
