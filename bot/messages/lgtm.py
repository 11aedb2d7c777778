"""Texts about /lgtm."""

from collections.abc import Sequence

from bot.messages.markup import code, commit, series


def _who_could(reviewers: Sequence[str]) -> str:
    example = f", such as {series(map(code, reviewers), 'or')}" if reviewers else ""
    return f"any collaborator{example}"


def own_pull(reviewers: Sequence[str]) -> str:
    return f"you cannot lgtm your own pull request. Ask {_who_could(reviewers)}."


def not_a_collaborator(reviewers: Sequence[str]) -> str:
    return f"thank you for reviewing, but only this repository's collaborators can lgtm. Ask {_who_could(reviewers)}."


CANNOT_CANCEL = "only the pull request's author or a collaborator can withdraw an lgtm."


def lapsed(givers: Sequence[str], sha: str, new_base: str | None) -> str:
    change = f"now targets {code(new_base)}" if new_base else f"has changed and is now at {commit(sha)}"
    return (
        f"The lgtm from {series(map(code, givers))} has lapsed, because this pull request {change}. "
        "It needs a new `/lgtm`."
    )
