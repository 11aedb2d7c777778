"""Replies to label commands, and to labels that were changed by hand."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, series
from pacegate_bot.model.labels import APPROVED, HOLD, LGTM, NEEDS_OK_TO_TEST, OK_TO_TEST, normalized

ERROR_LIMIT = 10
NONE_NAMED = "name at least one label."
NOTHING_CHANGED = "I changed no label."
FOR_THOSE_INVOLVED = "only the author, collaborators and members of the organisation can set whom this is waiting on."
_INSTEAD = {
    LGTM: "A reviewer can comment `/lgtm` or `/lgtm cancel`.",
    APPROVED: "An approver can comment `/approve` or `/approve cancel`.",
    OK_TO_TEST: "A maintainer can comment `/ok-to-test`.",
    NEEDS_OK_TO_TEST: "A maintainer can comment `/ok-to-test`.",
    HOLD: "`/hold` places a hold, and `/unhold` from its holder or someone with write access lifts it.",
}


def unknown(name: str, nearest: Sequence[str]) -> str:
    hint = f"Did you mean {series(map(code, nearest), 'or')}?" if nearest else "A maintainer can create it."
    return f"this repository has no label {code(name)}. {hint}"


def protected(name: str) -> str:
    instead = _INSTEAD.get(normalized(name), "Someone with triage access can change it in GitHub's sidebar.")
    return f"{code(name)} decides what may run or merge, so no label command changes it. {instead}"


def put_back(login: str, name: str) -> str:
    if name == HOLD:
        return f"@{login}, I have put {code(name)} back, because a `/hold` is still in force. {_INSTEAD[name]}"
    return f"@{login}, I have removed {code(name)}, because adding it by hand has no effect. {_INSTEAD[name]}"


def restricted(name: str, names: Sequence[str]) -> str:
    if not names:
        return f"no command changes {code(name)} in this repository."
    return f"only {series(map(code, names), 'or')} can change {code(name)}."


def trusted_only(name: str) -> str:
    return f"only people with write access and members of the organisation can change {code(name)}."


def not_allowed(name: str, allowed: Sequence[str]) -> str:
    instead = f" They can set {series(map(code, allowed), limit=15)}." if allowed else ""
    return f"commands cannot set {code(name)} in this repository.{instead}"


def family_help(first: str, others: Sequence[str]) -> str:
    alike = f" {series((f'`/{each}`' for each in others), limit=99)} work the same way." if others else ""
    return f"Adds `{first}/NAME`, and `/remove-{first}` removes it.{alike}"


def joined(errors: Sequence[str]) -> str:
    first, *rest = errors[: ERROR_LIMIT + 1]
    return " ".join([first, *(text[0].upper() + text[1:] for text in rest)])


def decides_merging(name: str) -> str:
    return f"{code(name)} decides whether a pull request is merged, so it can only be changed in GitHub's sidebar."
