"""The part of a benchmark's result that explains it: counts, the lines that cause them, and stacks. It never judges."""

from typing import Annotated, Literal

from pydantic import Field

from pacegate_runner.protocol.message import AtLeastOne, Count, Many, Message, cut_to

DIAGNOSES_LIMIT = 10
CAUSES_LIMIT = 10
STACKS_LIMIT = 300
DEPTH_LIMIT = 40

Name = Annotated[str, cut_to(200)]
Amount = Annotated[float, Field(ge=0)]


class StepCounts(Message):
    """What one step of a torch loop did. None means not counted, as for kernels without a GPU."""

    operator_calls: Count | None = None
    kernel_launches: Count | None = None
    host_syncs: Count | None = None
    copies: Count | None = None  # between host and device
    recompiles: Count | None = None
    graph_breaks: Count | None = None
    device_seconds: Amount | None = None  # how long the device was busy


class Location(Message):
    """A line of the project, as numbered in the head commit itself, before it is merged onto the base."""

    path: Annotated[str, cut_to(500)]  # from the repository's root
    line: AtLeastOne
    function: Name = ""
    is_changed: bool = False  # the change adds or edits this line


class Cause(Message):
    """Something that the head does more of, or spends longer in. Figures are for one step, or else for one run."""

    kind: Literal["sync", "copy", "graph_break", "recompile", "operator", "function"]
    name: Name  # the operator or function, or why the graph broke or was recompiled
    location: Location | None = None
    base_calls: Amount | None = None
    head_calls: Amount | None = None
    base_seconds: Amount | None = None
    head_seconds: Amount | None = None


class Stack(Message):
    """A call stack, outermost frame first, and the time that each side spent in its last frame itself."""

    frames: Many[Name] = Field(min_length=1, max_length=DEPTH_LIMIT)
    base_seconds: Amount
    head_seconds: Amount


class Diagnosis(Message):
    """How the sides differ in one metric's benchmark."""

    metric: Name
    per: Literal["step", "run"] = "step"
    base: StepCounts | None = None
    head: StepCounts | None = None
    slower_on: Literal["host", "device"] | None = None  # only for a metric that is slower
    causes: Many[Cause] = Field(default=(), max_length=CAUSES_LIMIT)  # the likeliest first
    stacks: Many[Stack] = Field(default=(), max_length=STACKS_LIMIT)
    base_trace: Name | None = None  # the names of artifacts that Perfetto opens
    head_trace: Name | None = None
