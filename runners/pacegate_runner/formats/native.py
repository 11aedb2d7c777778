"""Pacegate's own format: a line of output with `PACEGATE_METRIC` and then a JSON object."""

from pydantic import BaseModel, Field, ValidationError

from pacegate_runner.formats.aggregate import Aggregate
from pacegate_runner.formats.directions import direction
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.logs import plain, records_after
from pacegate_runner.formats.metric import Hints, Metric, UnreadableResult
from pacegate_runner.protocol import Better

MARKER = "PACEGATE_METRIC"


class _Record(BaseModel):
    name: str = Field(min_length=1, max_length=500)
    value: float | None = Field(strict=True)  # JavaScript and Rust write NaN as null
    unit: str = Field(default="", max_length=100)
    better: Better | None = None
    replaces: bool = False  # the earlier lines of this name no longer count


def entries(log: str) -> Entries:
    for place, written in records_after(log, MARKER):
        try:
            record = _Record.model_validate(written)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UnreadableResult(
                f"{place}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}. The form is "
                f'{MARKER} {{"name": "throughput", "value": 1234.5, "unit": "images/s", "better": "higher"}}'
            ) from None
        value = float("nan") if record.value is None else record.value
        better = record.better or direction(record.name, record.unit)
        yield Sample(record.name, value, record.unit, better, supersedes=record.replaces)


def read(output: str) -> list[Metric]:
    """Read only PACEGATE_METRIC lines, and raise if a value is not finite."""
    aggregate = Aggregate(Hints())
    aggregate.add("Pacegate", entries(plain(output)))
    reading = aggregate.reading()
    for name, reason in reading.failed.items():
        raise UnreadableResult(f"{name!r} is not finite: {reason}")
    return list(reading.metrics)
