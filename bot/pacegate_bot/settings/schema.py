"""Checks a YAML file against pydantic models, and reports every error at once with its line."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.settings.patterns import Patterns
from pacegate_bot.settings.yaml_loader import Place, read_document

_UNKNOWN_KEYS_SHOWN = 50  # in one section
_LONGEST_KEY = 200  # characters; a longer key is not compared or shown in full
_EXPECTED = {
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
    "dict_type": "expected keys with values",
    "int_from_float": "expected a whole number",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "missing": "this key is required",
    "model_type": "expected keys with values",
    "string_too_short": "expected text, found none",
    "string_type": "expected text",
    "tuple_type": "expected a list",
}


class Section(BaseModel):
    """The base of every config section: a mapping with known keys. A key with no value counts as absent."""

    model_config = ConfigDict(frozen=True)

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        """Yields errors that involve several keys. It reads the raw mapping, so that other errors cannot hide them."""
        return iter(())

    @model_validator(mode="wrap")
    @classmethod
    def _gather_errors(cls, raw: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if raw is not None and not isinstance(raw, dict):
            return validate(raw)
        known = [info.alias or name for name, info in cls.model_fields.items()]
        given = {key: value for key, value in (raw or {}).items() if value is not None}
        unknown = islice((key for key in raw or {} if key not in known), _UNKNOWN_KEYS_SHOWN)
        meant = {key: nearest(key, known) for key in unknown}
        faults: list[tuple[Place, str]] = [((key,), _unknown(match, known)) for key, match in meant.items()]
        # A misspelt key counts as the key it resembles, or one typo would be reported twice.
        faults += cls.conflicts({meant.get(key) or key: value for key, value in given.items()} | given)
        try:
            section = validate(given)
        except ValidationError as error:
            faults += [(detail["loc"], _explain(detail)) for detail in error.errors()]
        if faults:
            raise ValidationError.from_exception_data(cls.__name__, [_detail(*fault) for fault in faults])
        return section


SectionT = TypeVar("SectionT", bound=Section)


def load(model: type[SectionT], path: str, content: bytes) -> SectionT:
    document = read_document(path, content)
    problems = [*document.repeated_keys, *document.cut_values]
    cut_lines = {each.line for each in document.cut_values}
    if document.next_document_line:
        problems.append(Problem(path, document.next_document_line, "only one YAML document is read; remove the ---"))
    try:
        section = model.model_validate(document.data, context=Patterns())
    except ValidationError as error:
        for detail in error.errors():
            place = tuple(part for part in detail["loc"] if part != "[key]")
            problem = document.problem(place, _locate(place) + _explain(detail))
            if problem.line not in cut_lines:  # a value cut off by a # is already reported
                problems.append(problem)
    if problems:
        raise InvalidFile(problems)
    return section


def overlaid(under: SectionT, over: SectionT) -> SectionT:
    """Returns `over` on top of `under`. Sections and mappings merge key by key; other values are replaced."""

    def merged(old: Any, new: Any) -> Any:
        if isinstance(old, Section) and isinstance(new, Section):
            return overlaid(old, new)
        return old | new if isinstance(old, dict) and new else new

    return under.model_copy(
        update={key: merged(getattr(under, key), getattr(over, key)) for key in over.model_fields_set}
    )


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word[:_LONGEST_KEY].lower(), list(choices), n=1, cutoff=cutoff)), None)


def _unknown(match: str | None, known: list[str]) -> str:
    if match:
        return f"unknown key; did you mean '{match}'?"
    return f"unknown key; the keys here are {', '.join(known)}"


def _explain(detail: ErrorDetails) -> str:
    message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    return _EXPECTED.get(detail["type"], message)


def _detail(place: Place, message: str) -> InitErrorDetails:
    return InitErrorDetails(type=PydanticCustomError("fault", "{text}", {"text": message}), loc=place, input=None)


def _locate(place: Place) -> str:
    keys = [part[:_LONGEST_KEY] for part in place if isinstance(part, str)]
    return f"{'.'.join(keys)}: " if keys else ""
