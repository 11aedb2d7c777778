"""Reads a repository's default branch, a branch's tip, and the issues that freeze it."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from pacegate_bot.github.client import Remote
from pacegate_bot.github.payloads import Node, login_of
from pacegate_bot.github.queries import all_nodes, ask_repository, nodes_of
from pacegate_bot.github.transport import Response
from pacegate_bot.model.facts import Blocker, Branch, BranchView

_REOPENED_WITHIN = timedelta(minutes=15)  # time for the bot to reopen a blocker, even if its webhook was lost


def read_default_branch(remote: Remote) -> Branch | None:
    return default_branch(ask_repository(remote, "Branch", {}).data)


def default_branch(repository: Node) -> Branch | None:
    ref = repository["defaultBranchRef"]
    return Branch(ref["name"], ref["target"]["oid"]) if ref else None


def read_branch(remote: Remote, name: str, blocker_label: str, is_trusted: Callable[[str], bool]) -> BranchView | None:
    """Returns a branch's tip and blocker issues, or None if it is gone. Takes one request per 100 issues."""
    pages: list[Response] = []

    def fetch(cursors: Mapping[str, str]) -> Node:
        variables = {"ref": f"refs/heads/{name}", "label": blocker_label, **cursors}
        pages.append(ask_repository(remote, "BranchView", variables))
        page: Node = pages[-1].data
        return page

    def by_untrusted_author(issue: Node, kind: str, since: datetime | None = None) -> bool:
        """Whether the last event of this kind was by the issue's author, who is not trusted."""
        events = [each for each in nodes_of(issue["timelineItems"]) if each["__typename"] == kind]
        if not events or (since and datetime.fromisoformat(events[-1]["createdAt"]) < since):
            return False
        author = login_of(issue["author"])
        return login_of(events[-1]["actor"]) == author and not is_trusted(author)

    issues, last = all_nodes(fetch, ("issues",))["issues"], pages[-1]
    closed, recently = nodes_of(last.data["closed"]), last.date - _REOPENED_WITHIN
    to_be_reopened = [each for each in closed if by_untrusted_author(each, "ClosedEvent", recently)]
    # A title can name the branches to freeze, so an untrusted author's edit of it is ignored.
    blockers = tuple(
        Blocker(each["number"], "" if by_untrusted_author(each, "RenamedTitleEvent") else each["title"])
        for each in (*issues, *to_be_reopened)
    )
    ref = last.data["ref"]
    return BranchView(ref["target"]["oid"], blockers) if ref else None
