"""Reads what a sweep needs: the repository's current state, and a summary of its pull requests and issues."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from pacegate_bot.github.auth import Identity
from pacegate_bot.github.branches import default_branch
from pacegate_bot.github.checks import digest
from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Unavailable
from pacegate_bot.github.merge_groups import pull_of
from pacegate_bot.github.payloads import Node
from pacegate_bot.github.pulls import head_commit, outline
from pacegate_bot.github.queries import all_nodes, ask_repository, each_page, nodes_of
from pacegate_bot.model.ci import ExternalCI
from pacegate_bot.model.facts import Branch, IssueSummary, Repository

# Two connections, as one over both states can time out on a very large repository whatever its page size.
_ENDED = ("closed", "merged")


@dataclass(frozen=True)
class SweepResult:
    repository: Repository  # as it is now
    is_archived: bool
    branch: Branch | None  # the default one
    summaries: list[IssueSummary]


def read_sweep(remote: Remote, since: datetime) -> SweepResult:
    return next(filter(None, read_sweep_by_page(remote, since)))


def read_sweep_by_page(remote: Remote, since: datetime) -> Iterator[SweepResult | None]:
    """Yields None between pages, where the caller may pause, and finally the result.

    The result summarises every open pull request, and the issues and closed pull requests updated since `since`.
    """
    latest: Node = {}
    has_failed = False

    def fetch(cursors: Mapping[str, str]) -> Node:
        nonlocal latest, has_failed
        try:
            latest = ask_repository(remote, "Sweep", {"since": since.isoformat(timespec="seconds"), **cursors}).data
        except Unavailable:
            if has_failed:
                raise
            has_failed = True  # the next sweep is minutes away, so this one gets a second try
            return fetch(cursors)
        return {**latest, **{name: _back_to(since, latest[name]) for name in _ENDED}}

    groups: dict[int | None, str] = {}
    by_number: dict[int, IssueSummary] = {}
    # Reduce each page as it arrives: the responses take many times the memory of their summaries.
    for page, has_more in each_page(fetch, ("pullRequests", *_ENDED, "issues", "refs")):
        groups |= {pull_of(node["name"]): node["target"]["oid"] for node in page.pop("refs", ())}
        for name, nodes in page.items():
            new = (node for node in nodes if name not in _ENDED or node["number"] not in by_number)
            by_number |= {node["number"]: _summary(node, remote.credentials.identity) for node in new}
        if has_more:
            yield None
    summaries = [replace(summary, merge_group=groups.get(number)) for number, summary in by_number.items()]
    yield SweepResult(_refreshed(remote.repository, latest), latest["isArchived"], default_branch(latest), summaries)


def _back_to(since: datetime, page: Node) -> Node:
    """Ends the paging at the first pull request older than `since`. GraphQL can sort them by time, not filter."""
    recent = [each for each in nodes_of(page) if datetime.fromisoformat(each["updatedAt"]) >= since]
    has_more = page["pageInfo"]["hasNextPage"] and len(recent) == len(nodes_of(page))
    return {"nodes": recent, "pageInfo": page["pageInfo"] | {"hasNextPage": has_more}}


def _refreshed(known: Repository, node: Node) -> Repository:
    """Updates a repository's name and visibility from the response. GitHub also answers to its earlier names."""
    known = replace(known, private=node["isPrivate"], owned_by_organization=node["isInOrganization"])
    if node["nameWithOwner"] == known.full_name:
        return known
    return replace(known, full_name=node["nameWithOwner"], html_url=node["url"], clone_url=f"{node['url']}.git")


def _summary(node: Node, own: Identity) -> IssueSummary:
    pull = outline(node) if "headRefOid" in node else None
    if pull and (commit := head_commit(node)) and commit["checkSuites"]:
        suites = nodes_of(commit["checkSuites"])
        pull = replace(pull, ci=ExternalCI(digest=digest(commit, suites, own)))
    return IssueSummary(node["number"], datetime.fromisoformat(node["updatedAt"]), pull)


def read_open_issues(remote: Remote) -> list[int]:
    found = all_nodes(lambda cursors: ask_repository(remote, "OpenIssues", cursors).data, ("issues",))
    return [each["number"] for each in found["issues"]]
