"""The probe's results, and their text for a terminal or a bug report."""

import textwrap
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from pacegate_runner.figures import counted

Status = Literal["ok", "measured", "differs", "error", "untried"]

_MARKS: dict[Status, str] = {
    "ok": "ok",
    "measured": "measured",
    "differs": "DIFFERS",
    "error": "ERROR",
    "untried": "not tried",
}
_WIDTH, _MARK_WIDTH, _NAME_WIDTH = 120, 11, 22


class Differs(Exception):
    """GitHub did something that the service does not handle."""


class Untried(Exception):
    """The check cannot run with this repository or credential."""


class Obstructed(Exception):
    """The repository's settings block a check on which the others depend."""


class CannotStart(Exception):
    """The probe could not start, and wrote nothing. The message is not redacted, and may name the repository."""


class Measured(str):
    """A check's message about behaviour that varies, and that the service handles."""


@dataclass(frozen=True)
class Result:
    check: str
    status: Status
    message: str
    effect: str | None = None  # what the difference would break in the service


@dataclass
class Report:
    setting: str  # the version, and the kinds of server, credential and repository
    results: list[Result] = field(default_factory=list)
    kept_pulls: list[int] = field(default_factory=list)  # GitHub cannot delete a pull request
    to_remove: list[str] = field(default_factory=list)  # what the cleanup failed to remove
    is_interrupted: bool = False

    @property
    def exit_status(self) -> int:
        found = {each.status for each in self.results}
        if self.is_interrupted:
            return 130
        return 1 if "differs" in found else 2 if "error" in found or self.to_remove else 0

    def text(self) -> str:
        rows = [line for each in self.results for line in _row(each)]
        ending = [line for each in (*self._cleanup_lines(), self._summary()) for line in _wrapped("", each)]
        return "\n".join([self.setting, "", *rows, "", *ending])

    def _cleanup_lines(self) -> list[str]:
        lines = [f"NOT CLEANED UP, remove by hand: {each}" for each in self.to_remove]
        lines = lines or ["Cleaned up: none of the probe's branches, refs or labels is left."]
        if numbers := ", ".join(f"#{each}" for each in self.kept_pulls):
            lines.append(f"Kept with their commits and checks, since GitHub cannot delete pull requests: {numbers}.")
        return lines

    def _summary(self) -> str:
        count = Counter(each.status for each in self.results)
        totals = f"{count['ok']} ok, {count['measured']} measured, {count['untried']} not tried"
        totals += f", {counted(count['error'], 'error')}" if count["error"] else ""
        if count["differs"]:
            return f"{counted(count['differs'], 'difference')} that would break Pacegate ({totals})."
        if self.is_interrupted or count["error"]:
            return f"Incomplete, so run it again ({totals})."
        return f"No difference that would break Pacegate ({totals})."


def _row(result: Result) -> list[str]:
    start = f"{_MARKS[result.status]:<{_MARK_WIDTH}}{result.check:<{_NAME_WIDTH - 1}} "
    effect = _wrapped(" " * len(start), f"→ {result.effect}") if result.effect else []
    return [*_wrapped(start, result.message), *effect]


def _wrapped(start: str, text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False)
