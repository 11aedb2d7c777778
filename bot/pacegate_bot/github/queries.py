"""Runs the queries of queries.graphql on a repository, and pages through their connections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import QueryFailed, Refused
from pacegate_bot.github.payloads import Node
from pacegate_bot.github.transport import Response

Item = TypeVar("Item")
Fetch = Callable[[Mapping[str, str]], Node]  # from the cursors to the parent of the connections


def ask_repository(remote: Remote, operation: str, variables: Mapping[str, Any]) -> Response:
    known = remote.repository
    response = remote.graphql(operation, {"owner": known.owner, "name": known.name, **variables})
    if response.data["repository"]["databaseId"] != known.id:
        raise Refused(404, f"the name {known.full_name} now belongs to another repository")
    return replace(response, data=response.data["repository"])


def nodes_of(connection: Node | None) -> list[Node]:
    """Returns a connection's nodes, without nulls. The schema lets most connections and any node be null."""
    return [each for each in (connection or {}).get("nodes") or () if each]


def each_page(fetch: Fetch, names: Sequence[str]) -> Iterator[tuple[dict[str, list[Node]], bool]]:
    """Pages through several connections at once. Each has a cursor variable of its own name.

    Yields the nodes of one answer by their connection, and whether more follow.
    """
    cursors: dict[str, str] = {}
    has_more = True
    while has_more:
        parent = fetch(cursors)
        pages = {name: parent[name] for name in names if parent.get(name)}
        cursors |= {name: end for name, page in pages.items() if (end := page["pageInfo"]["endCursor"])}
        has_more = any(page["pageInfo"]["hasNextPage"] for page in pages.values())
        yield {name: nodes_of(page) for name, page in pages.items()}, has_more


def ask_about_each(items: Sequence[Item], ask: Callable[[Sequence[Item]], Node]) -> Iterator[tuple[Item, Node | None]]:
    """Runs a query with a repeated `each` field until all items are answered. `ask` returns that field's parent."""
    while items:
        parent = ask(items)
        if not (count := sum(name.startswith("each") for name in parent)):
            raise QueryFailed("GitHub answered for none of the names")
        yield from ((item, parent[f"each{place}"]) for place, item in enumerate(items[:count]))
        items = items[count:]


def all_nodes(fetch: Fetch, names: Sequence[str]) -> dict[str, list[Node]]:
    nodes: dict[str, list[Node]] = {name: [] for name in names}
    for page, _ in each_page(fetch, names):
        for name, found in page.items():
            nodes[name] += found
    return nodes
