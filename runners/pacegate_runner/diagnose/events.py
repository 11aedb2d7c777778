"""The events of a trace in Chrome's format, which torch's profiler writes and Perfetto opens."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import FailFast, Field, TypeAdapter

MARK = "pacegate:"  # how the names of the kit's own events begin

_VALUES_LIMIT = 8_000_000  # parsed, the smallest take fifty times their size in the file

Microseconds = Annotated[float, Field(gt=-1e18, lt=1e18)]


@dataclass(slots=True, eq=False)
class Event:
    ph: str  # its kind: X has a duration
    name: str = ""
    cat: str = ""
    pid: int | str = 0
    tid: int | str = 0
    ts: Microseconds = 0
    dur: Microseconds = 0
    args: dict[str, Any] = field(default_factory=dict)
    id: int | str | None = None  # this and `bp` are for the arrows between events
    bp: str | None = None

    @property
    def end(self) -> float:
        return self.ts + self.dur

    @property
    def seconds(self) -> float:
        return max(self.dur, 0) / 1e6

    def number(self, argument: str) -> int | None:
        value = self.args.get(argument)
        return value if isinstance(value, int) else None


@dataclass
class _Trace:
    events: Annotated[list[Event], FailFast(), Field(alias="traceEvents", max_length=500_000)]


_TRACE = TypeAdapter(_Trace)


def read_events(content: bytes) -> list[Event]:
    """Raise ValueError unless it is a trace."""
    if sum(map(content.count, b",[{")) > _VALUES_LIMIT:
        raise ValueError("the trace has too many values")
    return _TRACE.validate_json(content).events
