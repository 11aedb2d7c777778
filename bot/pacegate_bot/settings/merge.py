"""The `merge` section of the config."""

import string
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from pacegate_bot.model.labels import normalized
from pacegate_bot.model.merge_queue import Method
from pacegate_bot.settings.branches import Branches, is_among
from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import AnyCase, Duration, Text, as_list, one_name_or_a_list
from pacegate_bot.settings.yaml_loader import Place

TEMPLATE_FIELDS = ("title", "number", "body", "author", "branch", "url", "reviewers", "approvers")
_FOR_EITHER_QUEUE = ("queue", "branches", "skip_branches", "require_labels", "block_labels")


def _template(text: str) -> str:
    try:
        parts = list(string.Formatter().parse(text))
    except ValueError:
        raise ValueError("a brace is unmatched; write {{ and }} for literal braces") from None
    for _, name, layout, conversion in parts:
        if name is not None and (name not in TEMPLATE_FIELDS or layout or conversion):
            raise ValueError(f"'{{{name}}}' is none of {', '.join(f'{{{each}}}' for each in TEMPLATE_FIELDS)}")
    return text


def _title(text: str) -> str:
    if "{" not in text:
        raise ValueError(f"every commit would be titled {text[:60]!r}; put quotes around a title with a # in it")
    return text


def _is_on(value: Any) -> bool:
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        return False


def _labels_in(value: Any) -> set[str]:
    names = as_list(value)
    return {normalized(each) for each in names if isinstance(each, str)} if isinstance(names, list) else set()


AnyMethod = Annotated[Method, AnyCase]
Items = Annotated[tuple[Text, ...], BeforeValidator(one_name_or_a_list)]


class MergeConfig(Section):
    queue: Annotated[Literal["pacegate", "github"], AnyCase] = "pacegate"
    branches: Branches = ()
    skip_branches: Branches = ()
    method: AnyMethod = "merge"
    method_labels: dict[Text, AnyMethod] = {}
    title: Annotated[Text, AfterValidator(_template), AfterValidator(_title)] = "{title} (#{number})"
    body: Annotated[str, AfterValidator(_template)] = "{body}"
    require_labels: Items = ()
    block_labels: Items = ()
    priority_labels: Items = ()
    blocker_label: Text = "merge-blocker"
    batch: int | None = Field(default=None, ge=1, le=100)
    window: int = Field(default=8, ge=1, le=100)
    retest: bool = True
    fast_forward: bool = False
    outside_checks: Items = ()
    timeout: Duration = timedelta(hours=6)

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        if str(given.get("queue")).lower() == "github":
            for key in (each for each in cls.model_fields if each in given and each not in _FOR_EITHER_QUEUE):
                yield (key,), "this has no effect with `queue: github`, where GitHub's own settings decide"
        elif "batch" in given and "window" in given:
            yield ("window",), "this has no effect with `batch`, which tests one batch at a time"
        if both := _labels_in(given.get("require_labels")) & _labels_in(given.get("block_labels")):
            yield ("block_labels",), f"'{min(both)}' is required too, so nothing could merge"
        has_a_method = str(given.get("method", "merge")).lower() != "merge" or given.get("method_labels")
        if _is_on(given.get("fast_forward")) and has_a_method:
            yield ("fast_forward",), "this merges exactly the commits that were tested, so the method is always merge"

    @property
    def largest_batch(self) -> int:
        """The most pull requests in one build: `batch`, or else `window` with `fast_forward`, or else 1."""
        return self.batch or (self.window if self.fast_forward else 1)

    def is_for_branch(self, branch: str) -> bool:
        return (not self.branches or is_among(branch, self.branches)) and not is_among(branch, self.skip_branches)
