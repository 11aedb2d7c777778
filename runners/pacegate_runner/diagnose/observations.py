"""Reads what the kit observed on one side. The job could have written anything, so all is bounded and validated."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Annotated, NamedTuple, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from pacegate_runner.diagnose.costs import Cost, Frames
from pacegate_runner.diagnose.events import MARK, Event, read_events
from pacegate_runner.diagnose.sources import Sources
from pacegate_runner.diagnose.traced_step import TracedStep, read_step
from pacegate_runner.protocol.diagnosis import StepCounts
from pacegate_runner.protocol.message import Count, Many
from pacegate_runner.workspace.observation_folder import ObservationFolder

T = TypeVar("T")

_RECORDS_LIMIT = 32 * 2**20  # bytes of one file, and of all samples
_TRACES_LIMIT = 100 * 2**20  # bytes of all traces of one run
_PROCESSES_LIMIT = 100

_LineNumber = Annotated[int, Field(ge=0, lt=2**31)]
_Seconds = Annotated[float, Field(ge=0, lt=1e12)]
_Stack = Annotated[tuple[tuple[str, _LineNumber, str, _LineNumber], ...], Field(max_length=200, fail_fast=True)]


@dataclass(frozen=True)
class Loop:
    name: str
    in_torch: bool
    warmup: Count
    count: Count | None
    may_add_step: bool


@dataclass(frozen=True)
class _StepRecord:
    loop: str
    number: Count
    trace: str
    stacks: Many[_Stack | None]
    graph_breaks: Many[tuple[str, _Stack]]
    recompiles: Many[tuple[str, _Stack]]


@dataclass(frozen=True)
class _SampleRecord:
    stacks: Many[tuple[_Stack, str]]
    samples: Many[tuple[_Seconds, _Seconds, int, Count, str | None]]
    loops: dict[str, tuple[Count, _Seconds]]


_LOOP, _STEP, _SAMPLES = TypeAdapter(Loop), TypeAdapter(_StepRecord), TypeAdapter(_SampleRecord)


@dataclass(frozen=True)
class CountedStep:
    number: int
    events: list[Event]
    traced: TracedStep
    graph_breaks: list[Cost]
    recompiles: list[Cost]

    @property
    def counts(self) -> StepCounts:
        traced = self.traced
        return StepCounts(
            operator_calls=len(traced.operators),
            kernel_launches=traced.launches,
            host_syncs=len(traced.syncs),
            copies=None if traced.launches is None else len(traced.copies),
            recompiles=len(self.recompiles),
            graph_breaks=len(self.graph_breaks),
            device_seconds=traced.device_seconds,
        )


class Sample(NamedTuple):
    time: float
    seconds: float
    thread: tuple[int, int]  # with its process
    stack: Frames
    name: str  # the library's function that was running, if any
    loop: str | None  # set in the thread that runs a sampled step


@dataclass
class Profile:
    """The samples of one loop, or of a whole run."""

    samples: list[Sample] = field(default_factory=list)
    steps: int = 1
    step_seconds: float = 0  # by the loop's own clock, which also waits for the device

    @cached_property
    def costs(self) -> list[Cost]:
        """The seconds of each stack in one step. `calls` is the number of samples that they rest on."""
        totals: dict[tuple[Frames, str], list[float]] = defaultdict(list)
        for sample in self.samples:
            totals[sample.stack, sample.name].append(sample.seconds)
        return [Cost(*key, len(each), sum(each) / self.steps) for key, each in totals.items()]

    @property
    def own_seconds(self) -> float:
        """The seconds of one step in the loop's own thread, or of all threads for a whole run."""
        in_steps = [sample.seconds for sample in self.samples if sample.loop]
        return sum(in_steps or (sample.seconds for sample in self.samples)) / self.steps


class Observations:
    """`hide` masks secrets. It is applied here, before any text is shortened."""

    def __init__(self, folder: ObservationFolder, sources: Sources, hide: Callable[[str], str]) -> None:
        self._folder, self._sources, self._hide = folder, sources, cache(hide)

    def loops(self) -> list[Loop]:
        """Return the loops in order. One that is described again has several passes, and so no single end."""
        found: dict[str, Loop] = {}
        for loop in _records(self._folder.read("loops.jsonl", _RECORDS_LIMIT), _LOOP):
            found[loop.name] = replace(found[loop.name], count=None, may_add_step=False) if loop.name in found else loop
        return list(found.values())

    def counted_steps(self, loops: Iterable[str]) -> dict[str, CountedStep]:
        steps, unread, room = {}, set(loops), _TRACES_LIMIT
        for record in _records(self._folder.read("steps.jsonl", _RECORDS_LIMIT), _STEP):
            if record.loop in unread:
                unread.remove(record.loop)
                room -= len(content := self._folder.read(record.trace, room))
                with suppress(ValueError):
                    steps[record.loop] = self._counted(record, read_events(content))
        return steps

    def _counted(self, record: _StepRecord, events: list[Event]) -> CountedStep:
        for event in events:
            event.name = event.name if event.name.startswith(MARK) else self._hide(event.name)
        stacks = [None if stack is None else self._sources.stack(stack) for stack in record.stacks]
        breaks, recompiles = (
            [Cost(self._sources.stack(stack), self._hide(reason), 1) for reason, stack in found]
            for found in (record.graph_breaks, record.recompiles)
        )
        return CountedStep(record.number, events, read_step(events, stacks), breaks, recompiles)

    def profiles(self) -> dict[str | None, Profile]:
        """Return each sampled loop's profile, and under None that of the whole run."""
        samples: list[Sample] = []
        totals: dict[str, tuple[int, float]] = {}
        room = _RECORDS_LIMIT
        for process, name in enumerate(self._folder.names("samples-*.jsonl")[:_PROCESSES_LIMIT]):
            room -= len(content := self._folder.read(name, room))
            stacks: list[tuple[Frames, str]] = []
            for record in _records(content, _SAMPLES):
                stacks += [(self._sources.stack(stack), self._hide(label)[:500]) for stack, label in record.stacks]
                samples += [
                    Sample(time, seconds, (process, thread), *stacks[number], loop)
                    for time, seconds, thread, number, loop in record.samples
                    if number < len(stacks)
                ]
                totals |= record.loops
        profiles: dict[str | None, Profile] = {None: Profile(samples)}
        for loop, (steps, seconds) in list(totals.items())[:_PROCESSES_LIMIT]:
            if steps and (times := [sample.time for sample in samples if sample.loop == loop]):
                first, last = min(times), max(times)
                during = [each for each in samples if each.loop in (loop, None) and first <= each.time <= last]
                profiles[loop] = Profile(during, steps, seconds / steps)
        return profiles


def _records(content: bytes, adapter: TypeAdapter[T]) -> Iterator[T]:
    """Yield the records of a file of JSON lines, up to the first that is cut off or wrong."""
    with suppress(ValidationError):
        for line in content.splitlines():
            yield adapter.validate_json(line)
