"""Renders the [APPROVALNOTIFIER] comment, which shows who has approved, which files are left and whom to ask."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pacegate_bot.messages.help import process
from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import bullets, code, folded, link, paragraphs, series
from pacegate_bot.model.facts import Access
from pacegate_bot.model.problems import Problem
from pacegate_bot.owners.areas import Area
from pacegate_bot.owners.files import is_team
from pacegate_bot.settings.config import Config
from pacegate_runner.figures import counted


@dataclass(frozen=True)
class ApprovalState:
    """What the approval rule found, for the comment to show."""

    areas: Sequence[Area]
    approvers: Mapping[str, Access]
    urls: Mapping[str, str | None]  # of the approvals that count; None for the author's implicit one
    assigned: Sequence[str]  # assignees who could approve something that is left
    suggested: Sequence[str]
    problems: Sequence[Problem]
    issue: str | None
    waivers: Sequence[str]
    config: Config

    @property
    def is_covered(self) -> bool:
        return bool(self.areas) and not any(area.approvals_missing(self.approvers) for area in self.areas)

    @property
    def needs_issue(self) -> bool:
        return self.config.approve.issue_required and not self.issue and not self.waivers


def notice(state: ApprovalState, links: Links, branch: str) -> str:
    approvers = [link(code(login), url) if url else f"{code(login)} (author)" for login, url in state.urls.items()]
    problems = [code(each) for each in state.problems]
    return paragraphs(
        f"[APPROVALNOTIFIER] This PR is **{'' if state.is_covered and not state.needs_issue else 'NOT '}APPROVED**",
        f"Approved by {series(approvers, limit=30)}." if approvers else None,
        _files(state, links, branch),
        _without_access(state),
        _whom_to_ask(state),
        _issue(state),
        "Fix these on the base branch first:\n" + bullets(problems, 10) if problems else None,
        _help(state.config, links),
        f"<!-- META={json.dumps({'approvers': state.suggested}, separators=(',', ':'))} -->",  # Prow's format
    )


def _files(state: ApprovalState, links: Links, branch: str) -> str:
    """List each OWNERS file that covers the change, starting with those that still need an approval."""
    if not state.areas:
        return "It changes no file, so there is nothing to approve."
    waiting: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    done: dict[str | None, set[str]] = defaultdict(set)
    for area in state.areas:
        source = area.ownership.broken_by or area.ownership.source
        if area.approvals_missing(state.approvers):
            edited = f" (edited since {series(map(code, sorted(area.outdated)))} approved)" if area.outdated else ""
            waiting[source, _what_is_missing(area, state) + edited] += area.paths
        else:
            done[source].update(area.approved_by(state.approvers))

    def named(source: str | None) -> str:
        return link(code(source), links.file(branch, source)) if source else "No owner"

    lines = sorted(
        f"❌ {named(source)}, for {_paths(sorted(paths))}: {missing}" for (source, missing), paths in waiting.items()
    )
    lines += sorted(
        f"✅ {named(source)}: "
        + (f"approved by {series(map(code, sorted(logins)))}" if logins else "needs no approval")
        for source, logins in done.items()
        if all(source != other for other, _ in waiting)
    )
    return paragraphs("Each changed file needs an `/approve` from its owners:" if waiting else None, bullets(lines))


def _what_is_missing(area: Area, state: ApprovalState) -> str:
    ownership, missing = area.ownership, area.approvals_missing(state.approvers)
    if ownership.broken_by:
        return "cannot be read, so nobody can approve"
    if not ownership.people:
        return f"{fallback_approver(ownership.fallback_access)} approves"
    if len(ownership.people) < ownership.needed:
        return f"asks for {ownership.needed} approvers but lists {len(ownership.people)}, so it must be changed first"
    nearest = ownership.levels[0].people - set(area.approved_by(state.approvers))
    asked = [*state.assigned, *state.suggested]
    names = [code(login) for login in sorted(nearest, key=lambda login: (login not in asked, login))]
    farther = [
        f"{code(login)} (from {code(ownership.levels[ownership.distance(login)].source)})"
        for login in asked
        if login in ownership.people - nearest
    ]
    if ownership.needed == 1:
        return f"needs {series([*farther, *names], 'or', limit=6)}"
    count = f"{missing} more" if missing < ownership.needed else str(missing)
    above = ["the owners above"] if ownership.people - nearest - {*asked, *state.approvers} else []
    return f"needs {count} of {series([*farther, *names, *above], limit=6)}"


def fallback_approver(access: Access) -> str:
    return "a repository admin" if access is Access.ADMIN else "someone with write access"


def _paths(paths: Sequence[str]) -> str:
    if len(paths) <= 3:
        return series(map(code, paths))
    return f"{code(paths[0])} and {counted(len(paths) - 1, 'more file')}"


def _without_access(state: ApprovalState) -> str | None:
    pending = (area for area in state.areas if area.approvals_missing(state.approvers))
    names = sorted({name for area in pending for name in area.ownership.absent})
    teams = [code(name) for name in names if is_team(name)]
    people = [code(name) for name in names if not is_team(name)]
    sentences = (
        people and f"Listed as approvers but without access to this repository, so not counted: {series(people)}.",
        teams and f"Teams that do not exist or that I may not see: {series(teams)}.",
    )
    return " ".join(each for each in sentences if each) or None


def _whom_to_ask(state: ApprovalState) -> str | None:
    command = "/assign " + " ".join(f"@{login}" for login in state.suggested[:10])
    sentences = (
        state.assigned and f"Assigned and able to approve: {series(map(code, state.assigned))}.",
        state.suggested and f"When it is ready for approval, ask for it by commenting `{command}`.",
    )
    return " ".join(str(each) for each in sentences if each) or None


def _issue(state: ApprovalState) -> str | None:
    if state.needs_issue:
        return "❌ The description must name an issue, as in `Fixes #123`, unless an approver says `/approve no-issue`."
    if not state.config.approve.issue_required:
        return None
    if state.issue:
        return f"Associated issue: {code(state.issue)}"
    return f"The need for a linked issue was waived by {series(map(code, state.waivers))}."


def _help(config: Config, links: Links) -> str:
    commands, overview = links.help("commands"), links.help("process")
    pages = f"{link('Commands', commands)} · {link('How review works', overview)}" if commands else None
    here = paragraphs(process(config), "Comment `@pacegate help` for all commands.")
    return paragraphs(pages, folded("The rules in this repository", here))
