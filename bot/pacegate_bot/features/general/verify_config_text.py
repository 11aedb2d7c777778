"""Texts about a config that cannot be read."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, fenced, paragraphs
from pacegate_bot.model.problems import Problem
from pacegate_bot.settings.config import CONFIG_PATH

MENDED = f"✅ {code(CONFIG_PATH)} is valid now."


def _listing(problems: Sequence[Problem]) -> str:
    lines = [str(problem)[:300] for problem in problems[:50]]
    return fenced("\n".join(lines + ([f"and {len(problems) - 50} more"] if len(problems) > 50 else [])))


def broken_on_base(branch: str, problems: Sequence[Problem]) -> str:
    return paragraphs(
        f"⚠️ **{code(CONFIG_PATH)} on {code(branch)} is broken**, which is not this pull request's doing.",
        _listing(problems),
        "Until a pull request repairs it, no build starts and the `pacegate` status stays red. "
        "Review commands still work. `pacegate check` shows the same errors in a checkout.",
    )


def broken_defaults(problems: Sequence[Problem]) -> str:
    return paragraphs(
        "⚠️ **The defaults in the organisation's `.github` repository are broken**, "
        "which is not this pull request's doing.",
        _listing(problems),
        "Until they are repaired there, no build starts and the `pacegate` status stays red.",
    )


def broken_by_pull(problems: Sequence[Problem]) -> str:
    return paragraphs(
        f"⚠️ **This pull request's {code(CONFIG_PATH)} has errors.**",
        _listing(problems),
        "`pacegate check` shows the same errors in a checkout.",
    )


def broken_by_merging(branch: str, problems: Sequence[Problem]) -> str:
    return paragraphs(
        f"⚠️ **This pull request's {code(CONFIG_PATH)} is valid, but would not be once it is merged.** "
        f"The file has also changed on {code(branch)}, and the two edits do not fit together:",
        _listing(problems),
        f"Merge or rebase onto {code(branch)}, and `pacegate check` shows the same errors in your checkout.",
    )
