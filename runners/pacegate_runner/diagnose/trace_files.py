"""Writes a traced step or a profile as a gzipped trace in Chrome's format, with a track of the project's lines."""

import gzip
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cache
from itertools import accumulate, chain, islice

from pacegate_runner.diagnose.costs import Frame
from pacegate_runner.diagnose.events import MARK, Event
from pacegate_runner.diagnose.observations import CountedStep, Profile, Sample

_BYTES = 40 * 2**20  # before compression, which leaves about a tenth
_COMPRESSED_BYTES = 4 * 2**20
_SLICES_LIMIT = 200_000
_FIELDS = [each.name for each in fields(Event)]
_LINES_TRACK = 2**30  # a process number that no real one has

Hide = Callable[[str], str]


def of_step(step: CountedStep, hide: Hide) -> bytes:
    timeline = ((time, [*map(_label, stack)]) for time, stack in step.traced.timeline)
    title = Event("M", "process_name", pid=_LINES_TRACK, args={"name": "Lines of the project"})
    own = (event for event in step.events if not event.name.startswith(MARK))
    return _written([title, *islice(_slices(timeline, _LINES_TRACK, 1), _SLICES_LIMIT), *own], hide)


def of_profile(profile: Profile, hide: Hide) -> bytes:
    """Each thread's samples are laid end to end, which leaves out the other side's turns."""
    threads: dict[tuple[int, int], list[Sample]] = defaultdict(list)
    for sample in profile.samples:
        threads[sample.thread].append(sample)

    def slices() -> Iterator[Event]:
        for number, ((process, _), samples) in enumerate(threads.items(), start=1):
            starts = accumulate((round(sample.seconds * 1e6) for sample in samples), initial=0)
            stacks = ([*map(_label, each.stack), *([each.name] if each.name else [])] for each in samples)
            yield from _slices(zip(starts, chain(stacks, [[]]), strict=True), process + 1, number)

    return _written(list(islice(slices(), _SLICES_LIMIT)), hide)


def _label(frame: Frame) -> str:
    return f"{frame.function} ({frame.path}:{frame.line})"


def _slices(timeline: Iterable[tuple[float, Sequence[str]]], process: int, thread: int) -> Iterator[Event]:
    """Yield a nested event for each stretch of time in which a frame stays on the stack."""
    stack: list[Event] = []
    for time, names in timeline:
        pairs = enumerate(zip(stack, names, strict=False))
        same = next((depth for depth, (event, name) in pairs if event.name != name), min(len(stack), len(names)))
        for event in stack[same:]:
            event.dur = round(time - event.ts, 3)
            yield event
        stack[same:] = [Event("X", name, "line", process, thread, time) for name in names[same:]]


def _written(events: list[Event], hide: Hide) -> bytes:
    """Leave out the shortest events if all do not fit."""
    hide = cache(hide)
    events.sort(key=lambda event: (event.ph != "M", -event.dur))
    texts = [json.dumps(_fields(event, hide), separators=(",", ":")) for event in events]
    count = sum(size <= _BYTES for size in accumulate(map(len, texts)))
    while True:
        content = gzip.compress(f'{{"traceEvents":[{",".join(texts[:count])}]}}'.encode(), compresslevel=5, mtime=0)
        if len(content) <= _COMPRESSED_BYTES:
            return content
        count //= 2


def _fields(event: Event, hide: Hide) -> dict[str, object]:
    def plain(value: object) -> object:
        return value if isinstance(value, int) else hide(value if isinstance(value, str) else json.dumps(value))

    values = {name: getattr(event, name) for name in _FIELDS}
    values["args"] = {hide(name): plain(value) for name, value in event.args.items()}
    return {
        name: hide(value) if isinstance(value, str) else value for name, value in values.items() if value is not None
    }
