"""A job's path filter: patterns as in .gitignore, or `{regex: EXPRESSION}`."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import PlainValidator, TypeAdapter, ValidationInfo

from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Expression, Globs
from pacegate_runner import regex
from pacegate_runner.globs import matching

_GLOBS = TypeAdapter(Globs)


class PathRegex(Section):
    regex: Expression


def _one_form(value: Any, info: ValidationInfo) -> Globs | PathRegex:
    """Validates globs or a regex. The form is chosen first, since a union would report the errors of both."""
    if isinstance(value, dict):
        return PathRegex.model_validate(value, context=info.context)
    return _GLOBS.validate_python(value, context=info.context)


PathFilter = Annotated[Globs | PathRegex, PlainValidator(_one_form)]


def selected(by: PathFilter, paths: Iterable[str]) -> list[str]:
    """Returns the paths that match the filter. A regular expression may match anywhere in a path."""
    if isinstance(by, PathRegex):
        return list(filter(regex.compiled(by.regex).search, paths))
    return matching(by, paths)
