"""Branch filters in the config: regular expressions that must match a branch's whole name."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from pacegate_bot.settings.values import Expression, one_name_or_a_list
from pacegate_runner import regex

_WILDCARD = re.compile(r"(?<!\\)[\w/-]\*")  # as an expression, release-* matches only release, release- and release--


def _branch(expression: str) -> str:
    if re.search(r"\s", expression):
        raise ValueError(f"no branch's name has a space, so '{expression}' matches none")
    if expression.startswith("refs/heads/"):
        raise ValueError("name the branch without refs/heads/")
    if _WILDCARD.search(expression):
        corrected = _WILDCARD.sub(lambda found: found[0].replace("*", ".*"), expression)
        raise ValueError(f"this is a regular expression, not a wildcard; write {corrected}")
    return expression


Branches = Annotated[tuple[Annotated[Expression, AfterValidator(_branch)], ...], BeforeValidator(one_name_or_a_list)]
PartsOfBranches = Annotated[tuple[Expression, ...], BeforeValidator(one_name_or_a_list)]  # these match anywhere


def is_among(branch: str, expressions: Iterable[str]) -> bool:
    return any(regex.compiled(each).fullmatch(branch) for each in expressions)
