"""The stand-in's GraphQL endpoint, which executes queries against the hub's state with graphql-core."""

import math
from functools import cache
from importlib.resources import files

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLScalarType,
    GraphQLSchema,
    OverlappingFieldsCanBeMergedRule,
    assert_object_type,
    build_schema,
    execute_sync,
    parse,
    specified_rules,
    validate,
)

from pacegate.playground.github.access import Token
from pacegate.playground.github.graph.cost import node_count, points
from pacegate.playground.github.graph.root import Root
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.render import Json

# GitHub allows one name to have two types in two fragments, and `gh` relies on that.
_RULES = [each for each in specified_rules if each is not OverlappingFieldsCanBeMergedRule]


@cache
def schema(*, enterprise: bool = False) -> GraphQLSchema:
    built = build_schema(
        "".join(files(__package__).joinpath(f"{name}.graphql").read_text() for name in ("schema", "gh"))
    )
    # GitHub declares these ids as Int, and sends them although they have outgrown its 32 bits.
    wide = GraphQLScalarType("WideInt")
    wide.name = "Int"
    for name in ("CheckRun", "Workflow", "WorkflowRun"):
        assert_object_type(built.type_map[name]).fields["databaseId"].type = wide
    if enterprise:
        del assert_object_type(built.type_map["PullRequest"]).fields["stack"]
    return built


@cache
def _checked(query: str, enterprise: bool) -> DocumentNode:
    if errors := validate(schema(enterprise=enterprise), document := parse(query), _RULES):
        raise errors[0]
    return document


def cost_of(hub: Hub, sent: Json) -> int:
    try:
        return points(_checked(sent["query"], hub.enterprise), sent.get("operationName"), sent.get("variables") or {})
    except GraphQLError:
        return 1


def seconds_of(hub: Hub, sent: Json) -> float:
    """Return how long the query would take without a time limit."""
    roughness = hub.roughness
    if roughness.query_timeouts and roughness.chance.random() < roughness.query_timeouts:
        return math.inf
    if not (each := roughness.seconds_per_node):
        return 0.0
    try:
        document = _checked(sent["query"], hub.enterprise)
    except GraphQLError:
        return 0.0
    return each * node_count(document, sent.get("operationName"), sent.get("variables") or {})


def answer(hub: Hub, token: Token, sent: Json) -> Json:
    """Execute a query. As on GitHub, errors come with status 200, along with any data that could be read."""
    try:
        document = _checked(sent["query"], hub.enterprise)
    except GraphQLError as error:
        return {"errors": [error.formatted]}
    root, served = Root(hub, token), schema(enterprise=hub.enterprise)
    result = execute_sync(served, document, root, None, sent.get("variables"), sent.get("operationName"))
    errors = [{"message": each.message, "path": each.path, **(each.extensions or {})} for each in result.errors or ()]
    return {"data": result.data} | ({"errors": errors} if errors else {})
