"""The part of a benchmark's result that says whether the head computes the same values as the base."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from pacegate_runner.protocol.message import Count, Many, Message, cut_to

CHECKS_LIMIT = 1000

Text = Annotated[str, cut_to(500)]
Size = Annotated[float, Field(ge=0)]


class CheckFinding(StrEnum):
    """What the comparison of a checked value found, the worst first."""

    DIFFERS = "differs"
    UNSTEADY = "unsteady"  # it differs in too few of the head's processes to blame the change
    RANDOM = "random"  # the base differs too much from itself
    UNCHECKED = "unchecked"  # nothing could be compared
    NEW = "new"  # the base does not check it
    SAME = "same"


class Reason(StrEnum):
    # How a value differs.
    VALUE = "value"
    NON_FINITE = "non_finite"
    FORM = "form"  # its shape, or what kind of thing it is
    TEXT = "text"
    MISSING = "missing"
    # Why it was not compared, wholly or in part.
    STEPS_BEFORE = "steps_before"  # it depends on how many steps ran before it, which varies between pairs
    AMPLIFIED = "amplified"  # the base moves too much when its weights are nudged by a rounding error
    TIMED = "timed"  # it is checked in timed steps only
    SIZE = "size"  # the process had reached its limit on records
    UNREAD = "unread"  # `check` does not know its type


class CheckResult(Message):
    """The verdict on one name given to `pacegate_bench.check`. The details are those of the first step at fault."""

    name: Text
    finding: CheckFinding
    gated: bool = True
    steps: Count = 0  # that were compared
    pairs: Count = 0
    reason: Reason | None = None
    part: Text = ""  # the path within a nest, as in `['logits'][0]`
    loop: Text | None = None  # None outside loops, where `step` counts the calls
    step: Count = 0
    rank: Count = 0
    base: Text = ""  # what each side has there, in a few words
    head: Text = ""
    size: Size | None = None  # of the difference, or of a random base's own, relative to the base's magnitude
    allowed: Size | None = None
    differing_pairs: Count = 0
    # These three cover all steps and parts. An acceptance goes no further than they do.
    reasons: Many[Reason] = Field(default=(), max_length=len(Reason))
    differing_parts: Count = 0
    largest: Size = 0
    stands: bool = False  # an earlier build of the patch found this, and this one did not clear it

    @property
    def differs(self) -> bool:
        return self.finding is CheckFinding.DIFFERS

    @property
    def failed(self) -> bool:
        return self.differs and self.gated
