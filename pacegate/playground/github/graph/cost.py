"""Computes a query's cost, in rate-limit points and in nodes. GitHub counts as if every page were full."""

from collections.abc import Callable, Mapping
from typing import Any

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    InlineFragmentNode,
    SelectionNode,
    SelectionSetNode,
    get_operation_ast,
    value_from_ast_untyped,
)


def points(document: DocumentNode, operation_name: str | None, variables: Mapping[str, Any]) -> int:
    """Return the rate-limit points. A connection is fetched once, and all that is below it once for each node."""
    fetches = _total(document, operation_name, variables, lambda size, below: 1 + size * below)
    return max(1, (fetches + 50) // 100)


def node_count(document: DocumentNode, operation_name: str | None, variables: Mapping[str, Any]) -> int:
    return _total(document, operation_name, variables, lambda size, below: size * (1 + below))


def _total(
    document: DocumentNode,
    operation_name: str | None,
    variables: Mapping[str, Any],
    of_connection: Callable[[int, int], int],
) -> int:
    """Sum over the query's connections. `of_connection` takes a page size, and the total for one of its nodes."""
    if (operation := get_operation_ast(document, operation_name)) is None:
        return 0
    fragments = {each.name.value: each for each in document.definitions if isinstance(each, FragmentDefinitionNode)}
    values = {
        each.variable.name.value: value_from_ast_untyped(each.default_value)
        for each in operation.variable_definitions or ()
        if each.default_value
    } | dict(variables)

    def total_in(selections: SelectionSetNode) -> int:
        return sum(map(total, selections.selections))

    def total(each: SelectionNode) -> int:
        if isinstance(each, FragmentSpreadNode):
            return total_in(fragments[each.name.value].selection_set)
        if isinstance(each, InlineFragmentNode):
            return total_in(each.selection_set)
        if not (isinstance(each, FieldNode) and each.selection_set):
            return 0
        sizes = (one.value for one in each.arguments or () if one.name.value in ("first", "last"))
        size, below = next((value_from_ast_untyped(one, values) for one in sizes), None), total_in(each.selection_set)
        return of_connection(size, below) if isinstance(size, int) else below

    return total_in(operation.selection_set)
