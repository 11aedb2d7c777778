"""Replies to /cherry-pick, and the title and description of a backport."""

import re
import shlex
from collections.abc import Sequence

from pacegate_bot.messages.markdown import bullets, code, fenced, paragraphs, series

NOT_TRUSTED = "only people with write access and members of the organisation can."
NOTHING_TO_CANCEL = "no such cherry-pick is pending. If its backport is already open, close that instead."
NO_SUCH_BRANCH = "There is no such branch."
TOO_LARGE = "The change, or the history since its branch began, is too large for me. Please pick it by hand."
THERE_ALREADY = "It has this change already."
NO_CONTENTS = "I may not push here. The App needs write access to Contents; a token's account needs write access."
NO_WORKFLOWS = "It changes workflows. The App needs write access to Workflows; a token needs the `workflow` scope."

MADE_AS = re.compile(r"<!-- pacegate:backport ([0-9a-f]+) -->")

_LONGEST_TITLE = 256  # GitHub's limit
_LONGEST_NOTE = 10_000
_CLOSING_WORD = re.compile(r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?)(?=:?\s*(gh-|\S{0,200}(#|/issues/))\d)", re.I)
_JOINED = "\\g<0>\u2060"  # appends an invisible word joiner, which stops GitHub from parsing the word


def _branches(names: Sequence[str]) -> str:
    return series(map(code, names), limit=20)


def withdrawn(branches: Sequence[str]) -> str:
    return f"I will not cherry-pick this to {_branches(branches)}."


def promised(login: str, branches: Sequence[str], missing: Sequence[str]) -> str:
    return paragraphs(
        f"@{login}, once this is merged I will cherry-pick it to {_branches(branches)}. "
        "`/cherry-pick cancel` withdraws that.",
        f"There is no branch {series(map(code, missing), 'or', limit=20)} yet." if missing else None,
    )


def closed_unmerged(branches: Sequence[str]) -> str:
    return (
        f"This was closed without being merged, so I have not cherry-picked it to {_branches(branches)}. "
        "I will if it is reopened and merged."
    )


def opened(login: str, branch: str, number: int) -> str:
    return f"@{login}, #{number} brings this to {code(branch)}."


def not_picked(login: str, branch: str, why: str) -> str:
    return f"@{login}, I opened no backport to {code(branch)}. {why}"


def exists(number: int, is_merged: bool) -> str:
    return f"There is one already, #{number}, which is {'merged' if is_merged else 'open'}."


def was_closed(number: int, own_branch: str) -> str:
    return f"#{number} was one, and is closed. Reopen it, or delete {code(own_branch)} and repeat the command."


def branch_is_taken(own_branch: str) -> str:
    return f"The branch {code(own_branch)} has someone else's commits. Rename or delete it, and repeat the command."


def refused(reason: str) -> str:
    return paragraphs("Repeat the command once this is fixed:", fenced(reason))


def missing_permission(permission: str) -> str:
    return f"{permission} Repeat the command once that is granted."


def conflicts(paths: Sequence[str], number: int, branch: str, applying: str) -> str:
    own = shlex.quote(f"backport-{number}-to-{branch}")
    commands = [
        "git fetch origin",
        f"git switch --no-track --create {own} {shlex.quote(f'origin/{branch}')}",
        applying,
        f"git push origin {own}",
    ]
    return paragraphs("These files conflict:", bullets([*map(code, paths)]), "By hand:", fenced("\n".join(commands)))


def picking_each(shas: Sequence[str]) -> str:
    return (
        f"git cherry-pick -x {' '.join(shas)}\n# Settle each conflict, then: git add FILE; git cherry-pick --continue"
    )


def applying_whole(before: str, after: str) -> str:
    return f"git diff --binary {before} {after} | git apply --3way\n# Settle the conflicts, then: git commit --all"


def _without_closing_keywords(text: str) -> str:
    """Break up keywords such as "fixes #1". A merge can copy them into a commit, where they count even in code."""
    return _CLOSING_WORD.sub(_JOINED, text)


def title(branch: str, original: str) -> str:
    return re.sub(r"(?<!\w)@", _JOINED, _without_closing_keywords(f"[{branch}] {original}"))[:_LONGEST_TITLE]


def description(number: int, branch: str, asked_by: str, release_note: str, sha: str) -> str:
    """Write a backport's description. It quotes only the release note, in a code block that the note cannot close."""
    note = re.sub("`{3,}", "``", _without_closing_keywords(release_note[:_LONGEST_NOTE]))
    return paragraphs(
        f"A cherry-pick of #{number} to {code(branch)}, as {code(asked_by)} asked.",
        note and f"```release-note\n{note}\n```",
        f"<!-- pacegate:backport {sha} -->",
    )
