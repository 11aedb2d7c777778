"""The `labels` section of the config."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pacegate_bot.model.labels import is_grant
from pacegate_bot.settings.branches import PartsOfBranches
from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Expression, Expressions, Globs, Items, Names, Switch, Text, as_list
from pacegate_bot.settings.yaml_loader import Place

FAMILIES = ("kind", "area", "committee", "language", "priority", "sig", "triage", "wg")  # as Prow has them
_LONGEST_NAME = 50  # GitHub's limit


def _label(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"a label's name is at most {_LONGEST_NAME} characters")
    if is_grant(name):
        raise ValueError(f"'{name}' shows what people have granted, so no rule can add it")
    return name


def _family(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]*", family := name.strip("/").lower()):
        raise ValueError(f"expected one word, such as team for /team and team/…, found {name!r}")
    return family


def _pattern_alone(value: Any) -> Any:
    return {"pattern": value} if isinstance(value, str) else value


Label = Annotated[Text, AfterValidator(_label)]


class SizeConfig(Section):
    """The minimum number of changed lines for each size label."""

    s: int = Field(10, ge=1)
    m: int = 30
    l: int = 100  # noqa: E741
    xl: int = 500
    xxl: int = 1000

    @property
    def bounds(self) -> dict[str, int]:
        return {"XS": 0, "S": self.s, "M": self.m, "L": self.l, "XL": self.xl, "XXL": self.xxl}

    @model_validator(mode="after")
    def _rising(self) -> Self:
        for (small, low), (large, high) in pairwise(self.bounds.items()):
            if high <= low:
                raise ValueError(f"{large.lower()} ({high}) must be more than {small.lower()} ({low})")
        return self


class RequiredLabel(Section):
    pattern: Expression
    on: Annotated[tuple[Literal["pulls", "issues"], ...], BeforeValidator(as_list)] = ("pulls", "issues")
    branches: PartsOfBranches = ()
    comment: Text | None = None


class Blockade(Section):
    paths: Globs = ()
    patterns: Expressions = ()
    except_paths: Globs = ()
    except_patterns: Expressions = ()
    branches: PartsOfBranches = ()
    explanation: Text | None = None

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        if not given.get("paths") and not given.get("patterns"):
            yield (), "name what is blocked, in 'paths' or 'patterns'"


class LabelsConfig(Section):
    families: Annotated[tuple[Annotated[Text, AfterValidator(_family)], ...], BeforeValidator(as_list)] = ()
    allowed: Items | None = None
    restricted: dict[Text, Annotated[Names, BeforeValidator(lambda names: names or ())]] = {}
    from_owners: bool = True
    work_in_progress: bool = True
    paths: dict[Label, Globs] = {}
    size: Annotated[SizeConfig | None, Switch] = None
    needs_rebase: bool = False
    required: dict[Label, Annotated[RequiredLabel, BeforeValidator(_pattern_alone)]] = {}
    blocked_paths: Annotated[tuple[Blockade, ...], BeforeValidator(as_list)] = ()
    release_notes: bool = False
