"""Helpers for all GraphQL nodes: errors, actors, permissions and pagination."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphql import GraphQLError

from pacegate.playground.github.access import Token
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.render import Json, View, node_id
from pacegate.playground.github.state import NOT_ACCESSIBLE, Account


def missing(what: str) -> GraphQLError:
    return GraphQLError(f"Could not resolve to {what}.", extensions={"type": "NOT_FOUND"})


def forbidden() -> GraphQLError:
    return GraphQLError(NOT_ACCESSIBLE, extensions={"type": "FORBIDDEN"})


def guarded_by(organization: Account) -> GraphQLError:
    """Return the error for an organisation whose IP allow list or SAML policy rejects the token."""
    message = f"The `{organization.login}` organization has an IP allow list enabled, and this address is not on it."
    return GraphQLError(message, extensions={"type": "FORBIDDEN"})


def actor(who: Account | None) -> Json | None:
    if who is None:
        return None
    return {"__typename": who.type, "login": who.login.removesuffix("[bot]"), "databaseId": who.id, "id": node_id(who)}


class _Numbered(NamedTuple):
    id: int
    item: Any


@dataclass(frozen=True)
class Nodes:
    view: View
    token: Token
    hub: Hub

    def _needing(self, permission: str, resolve: Callable[..., Json | None]) -> Callable[..., Json | None]:
        """Wrap a resolver so that, in a private repository, it gives null and an error without the permission."""

        def guarded(info: Any, **arguments: Any) -> Json | None:
            if self.view.repo.private and not self.token.permits(self.view.repo, permission, "read"):
                raise forbidden()
            return resolve(info, **arguments)

        return guarded

    def _listing(self, items: Iterable[Any], node: Callable[[Any], Json], size: int = 0) -> Callable[..., Json]:
        """Return a connection whose cursors are positions in the list, rather than ids."""
        placed = [_Numbered(*each) for each in enumerate(items, start=1)]
        return self._connection(placed, lambda each: node(each.item), size)

    def _connection(self, items: Iterable[Any], node: Callable[[Any], Json], size: int = 0) -> Callable[..., Json]:
        return lambda info, **paging: page_of(items, node, size or self.hub.faults.page_size, info, **paging)


def page_of(
    items: Iterable[Any],
    node: Callable[[Any], Json],
    size: int,
    info: Any,
    first: int | None = None,
    last: int | None = None,
    after: str | None = None,
) -> Json:
    """Return one page of a connection over items that have ids. Going forwards, it has at most `size`."""
    if not 1 <= (asked := first or last or 0) <= 100:
        raise GraphQLError(f"`first` or `last` must be from 1 to 100 on the `{info.field_name}` connection.")
    ordered = sorted(items, key=lambda item: item.id)
    rest = [item for item in ordered if item.id > int(after or "0", 16)]
    page = rest[: min(asked, size)] if first else rest[-asked:]
    is_cut = len(rest) > len(page)
    return {
        "nodes": [node(item) for item in page],
        "totalCount": len(ordered),
        "pageInfo": {
            "hasNextPage": bool(first) and is_cut,
            "hasPreviousPage": bool(after) or (not first and is_cut),
            "endCursor": f"{page[-1].id:x}" if page else None,
        },
    }
