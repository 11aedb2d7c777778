"""Reads what one step did from torch's trace of it: operators, host syncs, copies and kernels, each with its stack.

The kit's marks say which stack the loop's thread was in at each moment. Host events nest by time within a thread. A
backward operator has the sequence number of its forward operator, and a kernel or copy has the correlation id of the
runtime call that queued it.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pacegate_runner.diagnose.costs import Cost, Frames
from pacegate_runner.diagnose.events import MARK, Event

_RUNTIME = ("cuda_runtime", "cuda_driver")  # ROCm's calls too
_HOST = ("cpu_op", "user_annotation", *_RUNTIME)
_DEVICE = ("kernel", "gpu_memcpy", "gpu_memset")
_OPERATOR = re.compile(r"(?!autograd::|torch::)\w+::")
_BACKWARD = "autograd::engine::evaluate_function"
_WAITS = re.compile(
    r"(cuda|hip|cu)((Stream|Device|Event|Ctx)Synchronize|Memcpy(2D|DtoH|HtoD|WithStream)?|Free)(_v2|_ptsz|_ptds)*"
)
_CROSSES = re.compile(r"HtoD|DtoH|HostToDevice|DeviceToHost")
# Calls whose result, or its size, the host needs. Without a GPU they stand for host syncs.
_WOULD_WAIT = re.compile(
    rf"{MARK}Tensor\.\w+|aten::(item|is_nonzero|_local_scalar_dense|equal|allclose|nonzero(_numpy)?|argwhere"
    r"|masked_select|bincount|_?unique\w*)"
)
_ON_THE_HOST = ("Optimizer.step#", "enumerate(DataLoader)")  # their scalars are on the CPU even with a GPU


@dataclass(slots=True)
class _Call:
    """A host event, with what it inherits from the events around it."""

    event: Event
    stack: Frames | None  # None during `pacegate_bench.check`
    operator: str = ""  # the outermost one that it is part of
    backward_from: Frames | None = None  # the stack that started the backward pass that it is part of
    is_excused: bool = False  # it cannot stand for a host sync, or is part of a call that does
    own_seconds: float = 0


@dataclass
class TracedStep:
    operators: list[Cost] = field(default_factory=list)  # not those that another operator calls
    backward: list[Cost] = field(default_factory=list)  # those of them in the backward pass
    syncs: list[Cost] = field(default_factory=list)
    copies: list[Cost] = field(default_factory=list)
    device_work: list[Cost] = field(default_factory=list)  # named after the operator that queued it
    launches: int | None = None  # None if the trace has no GPU
    device_seconds: float | None = None
    own_time: list[Cost] = field(default_factory=list)  # of every host event and kernel, without a stack
    timeline: list[tuple[float, Frames]] = field(default_factory=list)  # when the loop's thread entered each stack


def read_step(events: Sequence[Event], stacks: Sequence[Frames | None]) -> TracedStep:
    """`stacks` are those that the marks refer to by number."""
    spans = sorted((each for each in events if each.ph == "X"), key=lambda each: (each.ts, -each.dur))
    marks = _Marks(spans, stacks)
    has_gpu = any(each.cat in _DEVICE for each in spans)
    step, queued = TracedStep(timeline=marks.timeline), {}
    calls = list(_calls(spans, marks))
    for call, parent in calls:
        event = call.event
        if call.stack is None:
            continue
        if call.operator and not parent.operator:
            step.operators.append(Cost(call.stack, call.operator, 1, event.seconds))
            step.backward += step.operators[-1:] if call.backward_from is not None else ()
        if event.cat in _RUNTIME:
            queued[event.number("correlation")] = call
            if _WAITS.fullmatch(event.name):
                step.syncs.append(Cost(call.stack, call.operator or event.name, 1, event.seconds))
        elif not has_gpu and not parent.is_excused and _would_wait(event, parent):
            step.syncs.append(Cost(call.stack, call.operator or event.name.removeprefix(MARK), 1, event.seconds))
        if not event.name.startswith(MARK):
            step.own_time.append(Cost((), event.name, 1, max(call.own_seconds, 0)))
    if has_gpu:
        queued.pop(None, None)
        _add_device(step, [each for each in spans if each.cat in _DEVICE], queued)
    return step


class _Marks:
    """The kit's marks: the stack at each moment, and when the step began and ended."""

    def __init__(self, spans: Sequence[Event], stacks: Sequence[Frames | None]) -> None:
        named = {f"{MARK}{number}": stack for number, stack in enumerate(stacks)}
        marks = [each for each in spans if each.name in named]
        self.names = {*named, f"{MARK}end"}
        self._times, self._stacks = [each.ts for each in marks], [named[each.name] for each in marks]
        self.start = marks[0].ts if marks else -math.inf
        self.end = next((each.ts for each in spans if each.name == f"{MARK}end"), math.inf)
        self.timeline = [(time, stack or ()) for time, stack in zip(self._times, self._stacks, strict=True)]
        self.timeline += [(self.end, ())] if marks and self.end < math.inf else []

    def number_at(self, time: float) -> int:
        return bisect_right(self._times, time) - 1

    def stack_at(self, time: float) -> Frames | None:
        return self._stacks[self.number_at(time)] if self._stacks else ()


def _calls(spans: Sequence[Event], marks: _Marks) -> Iterator[tuple[_Call, _Call]]:
    """Yield the step's host events in order, each with its parent."""
    host = [each for each in spans if each.cat in _HOST and marks.start <= each.ts < marks.end]
    # The driver also reports threads that torch does not, such as a loader's, whose work is not tied to the step.
    threads = {each.tid for each in host if each.cat == "cpu_op"}
    in_runtime = {each.tid for each in host if each.cat in _RUNTIME}
    threads |= in_runtime if threads.isdisjoint(in_runtime) else set()  # it may number threads in another way
    around: dict[int | str, list[_Call]] = defaultdict(list)
    forward: dict[int | None, Frames | None] = {}
    root, fetched_at = _Call(Event(""), ()), None
    for event in (each for each in host if each.tid in threads and each.name not in marks.names):
        outer = around[event.tid]
        while outer and outer[-1].event.end <= event.ts:
            outer.pop()
        parent, now = outer[-1] if outer else root, marks.stack_at(event.ts)
        call = _Call(event, now, parent.operator, parent.backward_from, own_seconds=event.seconds)
        parent.own_seconds -= event.seconds
        sequence = event.number("Sequence number")
        if now is not None and event.name.startswith(_BACKWARD):
            call.stack, call.backward_from = forward.get(sequence) or now, now
        elif parent.backward_from is not None and now == parent.backward_from:  # and not in a hook of the project's
            call.stack = parent.stack
        # Operators that need no gradient show the next number, so the last to show one is the one that took it.
        if sequence is not None and not event.number("Fwd thread id"):
            forward[sequence] = call.stack
        if not call.operator and event.cat == "cpu_op" and _OPERATOR.match(event.name):
            call.operator = event.name
        call.is_excused = parent.is_excused or event.name.startswith(_ON_THE_HOST) or _would_wait(event, parent)
        outer.append(call)
        # What follows `.cpu()` on the same line has no GPU to wait for.
        is_fetched = fetched_at == marks.number_at(event.ts)
        yield call, _Call(parent.event, (), parent.operator, is_excused=True) if is_fetched else parent
        if event.name == f"{MARK}Tensor.cpu":
            fetched_at = marks.number_at(event.ts)


def _would_wait(event: Event, parent: _Call) -> bool:
    """Within another operator only `nonzero` counts, as for a mask. CPU kernels read scalars where a GPU's do not."""
    return event.name == "aten::nonzero" if parent.operator else bool(_WOULD_WAIT.fullmatch(event.name))


def _add_device(step: TracedStep, work: Sequence[Event], queued: dict[int | None, _Call]) -> None:
    launches, busy, busy_until = set(), 0.0, -math.inf
    for event in work:
        if (call := queued.get(event.number("correlation"))) is None:
            continue
        cost = Cost(call.stack or (), call.operator or event.name, 1, event.seconds)
        step.device_work.append(cost)
        step.own_time.append(Cost((), event.name, 1, event.seconds))
        if event.cat == "kernel":
            launches.add(call.event)  # a CUDA graph is one launch of many kernels
        elif event.cat == "gpu_memcpy" and _CROSSES.search(event.name):
            step.copies.append(cost)
        busy += max(event.end - max(event.ts, busy_until), 0)  # streams overlap
        busy_until = max(busy_until, event.end)
    step.launches, step.device_seconds = len(launches), busy / 1e6
