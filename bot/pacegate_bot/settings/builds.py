"""The `builds` section of the config: when each level of jobs runs, and how builds are reported."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import AnyCase


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


Level = Annotated[Literal["L0", "L1", "L2", "L3"], BeforeValidator(_upper)]
Trigger = Annotated[Literal["push", "before_merge", "nightly", "command"], AnyCase]

DEFAULT_LEVELS: dict[Level, Trigger] = {"L0": "push", "L1": "push", "L2": "before_merge", "L3": "nightly"}


class BuildsConfig(Section):
    levels: dict[Level, Trigger] = {}
    ok_to_test: Annotated[Literal["commit", "pull_request"], AnyCase] = "commit"
    comments: Annotated[Literal["each", "one"], AnyCase] = "each"
