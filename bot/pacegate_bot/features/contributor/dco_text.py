"""Status phrases and repair instructions for missing DCO sign-offs."""

import shlex
from collections.abc import Sequence

from pacegate_bot.messages.markdown import bullets, code, commit, fenced, folded, paragraphs, series
from pacegate_bot.model.commits import Commit
from pacegate_runner.figures import counted

TITLE = "Sign-off"

_SHOWN = 10
_MAX_REMEDIATED = 50  # which keeps the comment within GitHub's limit
_LONGEST_PERSON = 200


def requirement(count: int) -> str:
    return f"a sign-off on {counted(count, 'commit')}"


def action(count: int) -> str:
    return f"sign off {counted(count, 'commit')}; the `pacegate/dco` check has the command"


def headline(count: int) -> str:
    return f"No valid sign-off on {counted(count, 'commit')}" if count else "Every commit is signed off"


def explanation(unsigned: Sequence[tuple[Commit, Sequence[str]]], rebase_start: str | None, remediation: bool) -> str:
    """Explain how to sign off. `unsigned` pairs each commit with the sign-offs that it does have."""
    amend = "git commit --amend --no-edit --allow-empty --signoff"
    repair = f"git rebase --signoff {rebase_start}" if rebase_start else amend
    return paragraphs(
        "Each commit needs a `Signed-off-by` line, by which you certify "
        "[that you may contribute it](https://developercertificate.org). `git commit --signoff` adds one.",
        bullets([_about(*each) for each in unsigned], _SHOWN),
        "To repair that, run this on your branch:",
        fenced(f"{repair}\ngit push --force-with-lease"),
        folded("Or, without a force-push", _remediation([each for each, _ in unsigned])) if remediation else None,
    )


def _about(each: Commit, sign_offs: Sequence[str]) -> str:
    if not sign_offs:
        return f"{commit(each.sha)} has none: {code(each.subject[:72])}"
    found = series(map(code, sign_offs), limit=3)
    return f"{commit(each.sha)} is signed off by {found}, but its author is {code(each.author.person)}."


def _remediation(commits: Sequence[Commit]) -> str:
    shas: dict[str, list[str]] = {}
    for each in commits[:_MAX_REMEDIATED]:
        shas.setdefault(each.author.person[:_LONGEST_PERSON], []).append(each.sha)
    rest = len(commits) - _MAX_REMEDIATED
    return paragraphs(
        *(
            paragraphs(f"{code(person)} runs:", fenced(_remediation_command(person, own)))
            for person, own in shas.items()
        ),
        f"This comment then shows the command for the other {rest:,}." if rest > 0 else None,
    )


def _remediation_command(person: str, shas: Sequence[str]) -> str:
    statements = "\n".join(f"I, {person}, hereby add my Signed-off-by to this commit: {sha}" for sha in shas)
    message = shlex.quote(f"Sign off earlier commits\n\n{statements}")
    return f"git commit --allow-empty --signoff --author={shlex.quote(person)} --message={message}\ngit push"
