"""Answers to /approve."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, commit, series
from pacegate_bot.model.facts import Access
from pacegate_bot.owners.areas import Area

MEANT_TO_CANCEL = "I could not tell whether you meant `/approve` or `/approve cancel`, so I did neither."
NOTHING_TO_CANCEL = "you have no approval here to withdraw, and only its giver can withdraw one."


def not_an_approver(login: str, areas: Sequence[Area], suggested: Sequence[str]) -> str:
    ownerships = [area.ownership for area in areas]
    ask = f" Ask {series(map(code, suggested))}." if suggested else ""
    if not any(each.needed for each in ownerships):
        return "this pull request changes no file that needs approval."
    if any(login in each.absent for each in ownerships):
        return f"you are listed as an owner but have no access to this repository, which an admin can give you.{ask}"
    if broken := sorted({each.broken_by for each in ownerships if each.broken_by}):
        return f"{series(map(code, broken))} cannot be read, so nobody can approve the files below until that is fixed."
    if any(each.people for each in ownerships):
        return f"you are not an approver of any file that this pull request changes.{ask}"
    return f"these files have no owner, so only {stand_in(min(each.stand_in for each in ownerships))} can approve them."


def stand_in(access: Access) -> str:
    return "a repository admin" if access is Access.ADMIN else "someone with write access"


def outdated(approvers: Sequence[str], paths: Sequence[str]) -> str:
    return (
        f"{series(map(code, paths), limit=6)} changed after {series(map(code, approvers))} approved. "
        "An approval does not cover later edits to the config or to who owns what, so that needs a new `/approve`."
    )


def lapsed(approvers: Sequence[str], sha: str) -> str:
    return (
        f"The approval from {series(map(code, approvers))} has lapsed, because the patch or its base has changed "
        f"and this repository resets approvals then. Commit {commit(sha)} needs a new `/approve`."
    )
