"""Texts about pull requests that have the same head."""

from collections.abc import Sequence

from pacegate_bot.model.decision import Requirement


def twin_needs(numbers: Sequence[int]) -> list[Requirement]:
    return [Requirement(f"#{number} ready too or closed (same commit)") for number in numbers]


def closed(original: int) -> str:
    return (
        f"I have closed this for now, because it has the same head commit as #{original}, which is ready to merge into "
        "another branch. GitHub gives a commit only one status, so this pull request would hold that one up. "
        f"Comment `/reopen` once #{original} is merged, or open a new pull request with a commit of your own."
    )
