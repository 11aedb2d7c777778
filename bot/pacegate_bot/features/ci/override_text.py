"""Texts about /override."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, commit, plain, series
from pacegate_bot.model.builds import Override

ADMINS_ONLY = "only an admin of the repository can override a job or a check."
WRITERS_ONLY = "only someone with write access can withdraw an override."


def _typed(name: str) -> str:
    return f'"{name}"' if " " in name else name


def unknown(word: str, names: Sequence[str]) -> str:
    opening = f"there is no job or check {code(word)}" if word else "name a job or a check, and say why"
    return f"{opening}. This commit has {series((code(_typed(name)) for name in names), limit=30) or 'none'}."


def needs_a_reason(name: str) -> str:
    return f"say why, for the record, as in {code(f'/override {_typed(name)} its cluster is down')}."


def record(name: str, override: Override, sha: str) -> str:
    lifetime = (
        "for this pull request, later commits included"
        if override.is_sticky
        else f"for commit {commit(sha)}, however the base branch moves; a push ends it"
    )
    return (
        f"For the record: {code(override.by)} overrides {code(name)} {lifetime}. `/override cancel` withdraws it. "
        f"The reason: {plain(override.reason, 1000)}"
    )
