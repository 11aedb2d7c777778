"""Pacegate's own format: a line of output with `PACEGATE_METRIC` and then a JSON object."""

import re
import statistics
from collections import defaultdict
from dataclasses import replace

from pydantic import Field, ValidationError

from runners.formats.metric import Metric, UnreadableResult
from runners.protocol import METRICS_LIMIT, Better, Message

_LINE = re.compile(r"PACEGATE_METRIC (\{.*\})")


class _Line(Message):
    name: str = Field(min_length=1, max_length=500)
    value: float = Field(strict=True)
    unit: str = Field(default="", max_length=100)
    better: Better


def read(output: str) -> list[Metric]:
    """Repeats within one process are not independent, so they become one value: their median."""
    found: dict[str, list[Metric]] = defaultdict(list)
    for match in _LINE.finditer(output):
        try:
            metric = Metric(**_Line.model_validate_json(match[1]).model_dump())
        except ValidationError as error:
            fault = error.errors()[0]
            raise UnreadableResult(f"in {match[1][:200]}, {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
        found[metric.name].append(metric)
        if len(found) > METRICS_LIMIT:
            raise UnreadableResult(f"there are more than the limit of {METRICS_LIMIT:,} metrics")
    return [replace(same[0], value=statistics.median(each.value for each in same)) for same in found.values()]
