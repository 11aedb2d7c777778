"""Compiles users' regular expressions with RE2, which runs in linear time and is the dialect of OWNERS filters."""

from typing import Any

import re2

_QUIET = re2.Options()
_QUIET.log_errors = False


class BadExpression(ValueError):
    """An invalid regular expression. The message is RE2's."""


def compiled(expression: str | bytes) -> Any:
    try:
        return re2.compile(expression, _QUIET)
    except re2.error as error:
        raise BadExpression(error.args[0].decode(errors="replace")) from None
