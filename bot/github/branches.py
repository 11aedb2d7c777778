"""Reads a branch: which is the default one, its tip, and the issues that may freeze it."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from bot.github.checks import read_other_ci
from bot.github.client import Remote
from bot.github.payloads import Node, login_of
from bot.github.queries import all_nodes, ask_repository, nodes_of
from bot.github.transport import Response
from bot.model.ci import OtherCI
from bot.model.facts import Blocker, Branch, BranchView

_INSIDERS = "OWNER", "MEMBER", "COLLABORATOR"
_REOPENED_WITHIN = timedelta(minutes=15)  # by the issue's own pass, even if its webhook was lost


def read_default_branch(remote: Remote) -> Branch | None:
    return default_branch(ask_repository(remote, "Branch", {}).data)


def default_branch(repository: Node) -> Branch | None:
    ref = repository["defaultBranchRef"]
    return Branch(ref["name"], ref["target"]["oid"]) if ref else None


def read_branch(remote: Remote, name: str, blocker_label: str) -> BranchView | None:
    """None if the branch is gone. One request, unless over a hundred issues have the label."""
    pages: list[Response] = []

    def fetch(cursors: Mapping[str, str]) -> Node:
        variables = {"ref": f"refs/heads/{name}", "label": blocker_label, **cursors}
        pages.append(ask_repository(remote, "BranchView", variables))
        page: Node = pages[-1].data
        return page

    issues, last = all_nodes(fetch, ("issues",))["issues"], pages[-1]
    closings = ((each, _by_a_stranger(each, "ClosedEvent")) for each in nodes_of(last.data["closed"]))
    to_be_reopened = [each for each, at in closings if at and last.date - at < _REOPENED_WITHIN]
    # A title can name the branches that are frozen, so a stranger's edit of it does not count.
    blockers = tuple(
        Blocker(each["number"], "" if _by_a_stranger(each, "RenamedTitleEvent") else each["title"])
        for each in (*issues, *to_be_reopened)
    )
    ref = last.data["ref"]
    return BranchView(ref["target"]["oid"], blockers) if ref else None


def _by_a_stranger(issue: Node, kind: str) -> datetime | None:
    """When the last event of this kind was, if it was by the issue's author and they have no role here."""
    last = next((each for each in reversed(nodes_of(issue["timelineItems"])) if each["__typename"] == kind), None)
    if last is None or issue["authorAssociation"] in _INSIDERS or login_of(last["actor"]) != login_of(issue["author"]):
        return None
    return datetime.fromisoformat(last["createdAt"])


def read_commit_checks(remote: Remote, sha: str) -> OtherCI:
    return read_other_ci(remote, sha)
