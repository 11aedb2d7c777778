"""Builds the GraphQL document and variables to send for an operation of queries.graphql.

Two conventions of that file let a query be made lighter. An `Int` variable with a default is a page size, which can be
halved. A field with the alias `each` is repeated as `each0`, `each1` and so on, once for each item of the lists that
are given for its variables; halving sends fewer of them.
"""

import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

_BATCH = 100  # repeated fields, which together cost one point
_TEXT = files("pacegate_bot.github").joinpath("queries.graphql").read_text()
_QUERIES = {found[1]: found[0] for found in re.finditer(r"^query (\w+)\(.*?(?=\n\n)", _TEXT, re.M | re.S)}
_REPEATED_FIELD = re.compile(r"^ *each: .*\n", re.M)
_REPEATING = {name: text for name, text in _QUERIES.items() if _REPEATED_FIELD.search(text)}
_PAGE_SIZES = {
    name: {variable: int(size) for variable, size in re.findall(r"\$(\w+): Int = (\d+)", text)}
    for name, text in _QUERIES.items()
}
# A field that the server or the token's scopes do not allow fails the whole document, so such parts are cut out.
_SHARED = re.sub("|".join(map(re.escape, _REPEATING.values())), "", _TEXT)
_SHARED_ON_OLDER_SERVERS = re.sub(r".*# not on every server\n", "", _SHARED)


def can_shrink(operation: str) -> bool:
    return operation in _REPEATING or bool(_PAGE_SIZES.get(operation))


def request_for(operation: str, variables: Mapping[str, Any], halvings: int, *, is_older: bool) -> dict[str, Any]:
    if operation in _REPEATING:
        document, variables = _repeated(_REPEATING[operation], variables, max(1, _BATCH >> halvings))
    else:
        document, sizes = _SHARED_ON_OLDER_SERVERS if is_older else _SHARED, _PAGE_SIZES.get(operation, {})
        variables = {name: max(1, size >> halvings) for name, size in sizes.items() if halvings} | dict(variables)
    return {"query": document, "operationName": operation, "variables": variables}


def _repeated(document: str, variables: Mapping[str, Any], most: int) -> tuple[str, dict[str, Any]]:
    lists = {name: items[:most] for name, items in variables.items() if isinstance(items, list)}
    places, names = range(min(map(len, lists.values()))), "|".join(lists)

    def numbered(found: re.Match[str], separator: str = "") -> str:
        return separator.join(re.sub(rf"(\$(?:{names})|each)\b", rf"\g<1>{place}", found[0]) for place in places)

    document = re.sub(rf"\$(?:{names}): \w+!", lambda declaration: numbered(declaration, ", "), document)
    single = {name: value for name, value in variables.items() if name not in lists}
    items = {f"{name}{place}": values[place] for name, values in lists.items() for place in places}
    return _REPEATED_FIELD.sub(numbered, document), single | items
