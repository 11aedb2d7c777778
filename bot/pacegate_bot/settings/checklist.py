"""The `checklist`, `welcome` and `trackers` sections of the config."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Expression, Items, Text, WebPage

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _switch_or_else(value: Any) -> Any:
    return _SWITCHES.get(value.lower(), value) if isinstance(value, str) else value


def _welcome(value: Any) -> Any:
    switch = _switch_or_else(value)
    return {} if switch is True else None if switch is False else {"text": value} if isinstance(value, str) else value


def _boxes(value: Any) -> Any:
    switch = _switch_or_else(value)
    return () if switch is True else None if switch is False or value == [] else value


def _title(value: Any) -> Any:
    if (switch := _switch_or_else(value)) is True:
        raise ValueError("expected the pattern that titles must match, or false")
    return None if switch is False else {"pattern": value} if isinstance(value, str) else value


def _sections(value: Any) -> Any:
    if (switch := _switch_or_else(value)) is True:
        raise ValueError("expected the headings, as in [Description, Testing], or false")
    return () if switch is False else value


def _project(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", key):
        raise ValueError("expected the part of a key before its hyphen, such as MXNET")
    return key.upper()


def _tracker(url: str) -> str:
    if (fields := set(re.findall(r"\{[^{}]*\}|[{}]", url))) - {"{key}", "{number}"} or not fields:
        raise ValueError("expected {key} or {number} in the address, as in https://example.com/browse/{key}")
    return url


class TitleRule(Section):
    pattern: Expression
    hint: Text | None = None


class WelcomeConfig(Section):
    text: Text | None = None


class ChecklistConfig(Section):
    title: Annotated[TitleRule | None, BeforeValidator(_title)] = None
    sections: Annotated[Items, BeforeValidator(_sections)] = ()
    boxes: Annotated[Items | None, BeforeValidator(_boxes)] = None  # sections to check; () means all
    no_fixups: bool = False
    no_merge_commits: bool = False


Welcome = Annotated[WelcomeConfig | None, BeforeValidator(_welcome)]
Trackers = Annotated[
    dict[Annotated[str, AfterValidator(_project)], Annotated[WebPage, AfterValidator(_tracker)]],
    BeforeValidator(lambda value: {} if _switch_or_else(value) is False else value),
]
