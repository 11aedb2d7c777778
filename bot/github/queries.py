"""Asks the queries of queries.graphql about a repository, and pages through their connections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bot.github.client import Remote
from bot.github.errors import Refused
from bot.github.payloads import Node
from bot.github.transport import Response

Fetch = Callable[[Mapping[str, str]], Node]  # from the cursors to the parent of the connections


def ask_repository(remote: Remote, operation: str, variables: Mapping[str, Any]) -> Response:
    known = remote.repository
    response = remote.graphql(operation, {"owner": known.owner, "name": known.name, **variables})
    if response.data["repository"]["databaseId"] != known.id:
        raise Refused(404, f"the name {known.full_name} now belongs to another repository")
    return replace(response, data=response.data["repository"])


def nodes_of(connection: Node | None) -> list[Node]:
    """By the schema, most connections and any of their nodes can be null."""
    return [each for each in (connection or {}).get("nodes") or () if each]


def each_node(fetch: Fetch, names: Sequence[str]) -> Iterator[tuple[str, Node]]:
    """Pages through several connections at once. Each has a cursor variable of its own name."""
    cursors: dict[str, str] = {}
    while True:
        parent = fetch(cursors)
        pages = {name: parent[name] for name in names if parent.get(name)}
        for name, page in pages.items():
            yield from ((name, node) for node in nodes_of(page))
            if page["pageInfo"]["endCursor"]:
                cursors[name] = page["pageInfo"]["endCursor"]
        if not any(page["pageInfo"]["hasNextPage"] for page in pages.values()):
            return


def all_nodes(fetch: Fetch, names: Sequence[str]) -> dict[str, list[Node]]:
    nodes: dict[str, list[Node]] = {name: [] for name in names}
    for name, node in each_node(fetch, names):
        nodes[name].append(node)
    return nodes
