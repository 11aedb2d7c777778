"""The approval notice, and texts about /approve."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.messages.help import PROCESS
from bot.messages.links import Links
from bot.messages.markup import bullets, code, folded, link, paragraphs, series
from bot.model.facts import Access
from bot.model.problems import Problem
from bot.owners.areas import Area
from runners.figures import counted

NO_ACCESS = "you are listed in OWNERS but are not a collaborator on this repository. An admin can add you."
MEANT_TO_CANCEL = "I could not tell whether you meant `/approve` or `/approve cancel`, so I did neither."
NOTHING_TO_CANCEL = "you have no approval here to withdraw, and only its giver can withdraw one."


def not_an_approver(areas: Sequence[Area], suggested: Sequence[str]) -> str:
    if not areas:
        return "this pull request changes no file, so there is nothing to approve."
    if broken := sorted({area.ownership.broken_by for area in areas if area.ownership.broken_by}):
        return f"{series(map(code, broken))} cannot be read, so nobody can approve the files below until that is fixed."
    if suggested:
        return (
            f"you are not an approver of any file that this pull request changes. Ask {series(map(code, suggested))}."
        )
    if any(area.ownership.people for area in areas):
        return "you are not an approver of any file that this pull request changes; only its author is."
    return "no OWNERS file names an approver for these files, so only a repository admin can approve them."


def notice(
    *,
    approved: bool,
    approvals: Mapping[str, str | None],
    owners_lines: Sequence[str],
    suggested: Sequence[str],
    problems: Sequence[Problem],
    links: Links,
) -> str:
    """`approvals` maps each approver to their comment; the author's own needs none."""
    approvers = [link(code(login), url) if url else f"{code(login)} (author)" for login, url in approvals.items()]
    return paragraphs(
        f"[APPROVALNOTIFIER] This PR is **{'APPROVED' if approved else 'NOT APPROVED'}**",
        f"Approved by {series(approvers, limit=30)}." if approvers else "Nobody has approved it yet.",
        _what_is_needed(approved, owners_lines),
        _whom_to_ask(suggested),
        (problems and "Fix these on the base branch first:\n" + bullets([code(each) for each in problems], 10)) or None,
        _help(links),
    )


def owners_lines(areas: Sequence[Area], approvers: Mapping[str, Access], links: Links, branch: str) -> list[str]:
    """A line for each OWNERS file that governs the change, those that still need someone first."""
    by_file: dict[tuple[str | None, str | None], list[Area]] = defaultdict(list)
    for area in areas:
        by_file[area.ownership.source, area.ownership.broken_by].append(area)
    waiting, done = [], []
    for (source, broken_by), group in by_file.items():
        path = broken_by or source
        name = link(code(path), links.file(branch, path)) if path else "No OWNERS file"
        if pending := sorted(path for area in group if not area.approved_by(approvers) for path in area.paths):
            state = "cannot be read, which blocks" if broken_by else "needs an approver for"
            state = state if path else "covers these, so a repository admin approves"
            waiting.append(f"❌ {name} {state} {_files(pending)}")
        else:
            logins = sorted({login for area in group for login in area.approved_by(approvers)})
            done.append(f"✅ {name}: approved by {series(map(code, logins))}")
    return sorted(waiting) + sorted(done)


def _files(paths: Sequence[str]) -> str:
    return (
        series(map(code, paths)) if len(paths) <= 3 else f"{code(paths[0])} and {counted(len(paths) - 1, 'more file')}"
    )


def _what_is_needed(approved: bool, lines: Sequence[str]) -> str:
    if not lines:
        return "It changes no file, so there is nothing to approve."
    return (
        bullets(lines)
        if approved
        else f"Each changed file needs an `/approve` from one of its owners:\n\n{bullets(lines)}"
    )


def _whom_to_ask(suggested: Sequence[str]) -> str | None:
    if not suggested:
        return None
    command = "/assign " + " ".join(f"@{login}" for login in suggested[:10])
    return f"When it is ready for approval, ask for it by commenting `{command}`."


def _help(links: Links) -> str:
    commands, process = links.help("commands"), links.help("process")
    if commands and process:
        return f"{link('Commands', commands)} · {link('How review works', process)}"
    return folded("How review works, and the commands for it", PROCESS)
