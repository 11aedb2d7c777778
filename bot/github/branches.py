"""What the merge queue reads: a branch with the issues that may freeze it, and other CI on a commit."""

from collections.abc import Mapping

from bot.github.client import Remote
from bot.github.snapshot import Node, all_nodes, ask_repository, read_other_ci
from bot.model.ci import OtherCI
from bot.model.facts import Blocker, BranchView


def read_branch(remote: Remote, name: str, blocker_label: str) -> BranchView | None:
    """None if the branch is gone. One request, unless over a hundred issues have the label."""
    pages: list[Node] = []

    def fetch(cursors: Mapping[str, str]) -> Node:
        variables = {"ref": f"refs/heads/{name}", "label": blocker_label, **cursors}
        pages.append(ask_repository(remote, "BranchView", variables).data)
        return pages[-1]

    blockers = tuple(Blocker(each["number"], each["title"]) for each in all_nodes(fetch, ("issues",))["issues"])
    ref = pages[-1]["ref"]
    return BranchView(ref["target"]["oid"], blockers) if ref else None


def read_commit_checks(remote: Remote, sha: str) -> OtherCI:
    return read_other_ci(remote, sha)
