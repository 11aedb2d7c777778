"""Reads the lines that `pacegate_bench.check` writes. A job wrote them, so every field is bounded and validated."""

import base64
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from pacegate_runner.figures import counted
from pacegate_runner.protocol.checks import Size
from pacegate_runner.protocol.message import Count, Many, Message

PARTS_LIMIT = 50_000  # in one run of the benchmark
_MOST_NUMBERS = 512  # in the sketch of one array
_LARGEST = 1e150

Vector = NDArray[np.float64]
Name = Annotated[str, Field(max_length=1000)]


def _unpacked(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("expected base64")
    content = base64.b64decode(text, validate=True)
    if len(content) > 8 * _MOST_NUMBERS or not (abs(np.frombuffer(content, "<f8")) < _LARGEST).all():
        raise ValueError("expected a few finite numbers")
    return content


Packed = Annotated[bytes, BeforeValidator(_unpacked)]


class Part(Message):
    """One number, array or text of a checked value."""

    path: Name
    unread: Name | None = None  # what it is, if the kit could not summarise it
    digest: Name | None = None  # of a text
    length: Count = 0
    shape: Many[Count] = Field(default=(), max_length=64)
    dtype: Name = ""
    non_finite: tuple[Count, Count, Count] = (0, 0, 0)  # NaN, +inf and −inf
    values: Packed = b""  # the elements of a small array, or else each block's random projection
    norms: Packed = b""  # each block's root mean square; empty for a small array

    @model_validator(mode="after")
    def _has_a_norm_for_each_block(self) -> Self:
        if self.norms and len(self.norms) != len(self.values):
            raise ValueError("expected as many norms as values")
        return self

    @property
    def numbers(self) -> Vector:
        return np.frombuffer(self.values + self.norms, "<f8")

    @property
    def magnitudes(self) -> Vector:
        """The size of the elements behind each of `numbers`."""
        return abs(np.frombuffer(self.norms * 2 or self.values, "<f8"))

    @property
    def form(self) -> tuple[object, ...]:
        """What must be equal before two parts' contents can be compared."""
        return self.unread, self.digest is None, self.shape, len(self.values), len(self.norms)

    def __str__(self) -> str:
        if self.unread is not None:
            return self.unread
        if self.digest is not None:
            return f"text of {counted(self.length, 'character')}"
        odd = [(count, name) for count, name in zip(self.non_finite, ("NaN", "+inf", "-inf"), strict=True) if count]
        if not self.shape:
            return (
                odd[0][1]
                if odd
                else " ".join(f"{each:.{16 if 'int' in self.dtype else 7}g}" for each in self.numbers[:1])
            )
        return " with ".join([f"{self.dtype}{list(self.shape)}", *(f"{count:,} {name}" for count, name in odd)])


class Call(Message):
    """One recorded call of `check`."""

    name: Name
    gate: bool = True
    left_out: Literal["timed", "size"] | None = None
    loop: Name | None = None
    rank: Count = 0
    step: Count = 0
    call: Count = 0  # within the step
    steps_before: Count = 0  # in earlier loops
    updates: Count = 0  # the steps that may have amplified rounding
    computed_in: Name | None = None  # a lower precision that the process uses
    has_weights: bool = False  # that the kit can nudge
    is_nudged: bool = False
    is_compiled: bool = False  # so its random numbers may not be those of eager code
    rtol: Size | None = None
    atol: Size | None = None
    seconds: Size = 0
    parts: Many[Part] = Field(default=(), max_length=2000)

    @property
    def has_tolerance(self) -> bool:
        return self.rtol is not None or self.atol is not None


class Place(NamedTuple):
    """Where in a run a part was recorded. The two sides' parts are compared place by place."""

    loop: str | None
    step: int
    rank: int
    call: int
    repeat: int  # more than 0 if several scripts of one command check the same name
    path: str


class Record(NamedTuple):
    call: Call
    part: Part


_DROPPED = Record(Call(name=""), Part(path="", unread="something"))


class PairKind(Enum):
    """How many steps a pair ran. Only a measured one's timings are judged."""

    MEASURED = auto()  # as many as its budget allowed, which varies
    SHORT = auto()  # one turn of each loop
    REPLAY = auto()  # those of the longest measured pair


@dataclass
class Recording:
    """Everything that one run of the benchmark checked, by name, in the order of recording."""

    records: dict[str, dict[Place, Record]] = field(default_factory=dict)
    left_out: dict[str, Call] = field(default_factory=dict)
    seconds: float = 0
    kind: PairKind = PairKind.MEASURED
    is_compiled: bool = False

    def keep_only_what_is_in(self, base: Self) -> None:
        """Reduce the records that `base` lacks to their places, so that a head cannot fill the runner's memory."""
        for name, records in self.records.items():
            records |= dict.fromkeys(records.keys() - base.records.get(name, {}).keys(), _DROPPED)


def read_recording(lines: Iterable[bytes], aliases: Mapping[str, str]) -> Recording:
    """Parse the kit's lines. `aliases` renames loops. Raises ValueError for a line that the kit would not write."""
    recording, parts = Recording(), 0
    repeats: Counter[tuple[str, Place]] = Counter()
    for line in lines:
        call = Call.model_validate_json(line)
        recording.seconds += call.seconds
        recording.is_compiled |= call.is_compiled
        parts += len(call.parts) or 1
        if parts > PARTS_LIMIT:
            recording.left_out[call.name] = Call(name=call.name, gate=call.gate, left_out="size")
            break
        bare = call.model_copy(update={"parts": ()})
        if call.left_out:
            recording.left_out[call.name] = bare
        for part in call.parts:
            place = Place(
                call.loop and aliases.get(call.loop, call.loop), call.step, call.rank, call.call, 0, part.path
            )
            repeat = repeats[call.name, place]
            repeats[call.name, place] += 1
            recording.records.setdefault(call.name, {})[place._replace(repeat=repeat)] = Record(bare, part)
    return recording
