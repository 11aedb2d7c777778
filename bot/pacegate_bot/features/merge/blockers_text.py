"""Texts about conflicts and blocked paths."""

from collections.abc import Sequence

from pacegate_bot.messages.actions import this_of
from pacegate_bot.messages.markdown import bullets, code, paragraphs


def conflict(author: str, branch: str, paths: Sequence[str]) -> str:
    return paragraphs(
        f"{this_of(author, 'pull request')} conflicts with {code(branch)} in:",
        bullets([code(path) for path in paths], 10),
        f"Please rebase it or merge {code(branch)} into it. This comment then goes away.",
    )


def blocked_paths(found: Sequence[tuple[Sequence[str], str | None]]) -> str:
    """Each explanation is the maintainers' own Markdown."""
    parts = (paragraphs(bullets([code(path) for path in paths], 10), explanation) for paths, explanation in found)
    return paragraphs("⛔ This pull request cannot merge while it changes these blocked paths:", *parts)
