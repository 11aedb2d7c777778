"""Renders the `pacegate` commit status: one line that lists the missing requirements."""

from collections.abc import Sequence

from pacegate_bot.model.decision import Requirement
from pacegate_bot.model.facts import Status

CONTEXT = "pacegate"
QUARANTINED = Status("error", "Quarantined: Pacegate keeps failing on this pull request. It will retry; see its log.")

_LENGTH_LIMIT = 140


def status_of(requirements: Sequence[Requirement], in_queue: str | None = None) -> Status:
    if not requirements:
        return Status("pending", description(in_queue)) if in_queue else Status("success", "Ready to merge.")
    wanted = list(dict.fromkeys(requirement.what for requirement in requirements))
    for shown in range(len(wanted), 0, -1):
        rest = f", {len(wanted) - shown} more" if shown < len(wanted) else ""
        if len(line := f"Needs {', '.join(wanted[:shown])}{rest}.") <= _LENGTH_LIMIT:
            break
    return Status(
        "failure" if any(requirement.is_failure for requirement in requirements) else "pending", description(line)
    )


def too_large(reason: str) -> Status:
    return Status("error", description(f"Too large for Pacegate: {reason}."))


def description(text: str) -> str:
    """Fit text to GitHub's limits for a status description: 140 characters, and none above U+FFFF."""
    line = "".join(character for character in text if ord(character) <= 0xFFFF).strip()
    return line if len(line) <= _LENGTH_LIMIT else line[: _LENGTH_LIMIT - 1] + "…"
