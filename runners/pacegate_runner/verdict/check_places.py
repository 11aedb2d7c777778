"""Judges one part of a checked value, in one step, over all the pairs that recorded it.

The head is compared with the base of its own pair, which ran the same steps. It is outside if it is further off than
rounding explains, and than a multiple of the range of the base's own processes. A base whose arithmetic is not
reproducible can agree with itself by chance, so the head must be outside in six pairs. If the base could be amplifying
rounding, the range must also include six processes whose weights were nudged. Until then the part wants more pairs.

Those are short, so a value that is checked after a loop may not show in them what it showed in the measured pairs. It
is then judged again in replays, which all run the steps of the longest measured pair.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pacegate_runner.figures import counted
from pacegate_runner.protocol.checks import CheckFinding, CheckResult, Reason
from pacegate_runner.verdict.allowance import Allowance, rounding
from pacegate_runner.verdict.check_records import PairKind, Place, Record

FEWEST_PAIRS = 3
PAIRS_OUTSIDE = 6
_MOST_PAIRS = 12  # with more, six would too often be outside by chance
_NUDGED_PAIRS = PAIRS_OUTSIDE
_RANGES = 3
_RANGES_OF_FEW = {3: 30, 4: 8}  # by the number of pairs; the range of so few may be small by chance
_RANGES_OF_A_NUDGED_NUMBER = 5  # a reproducible head is a single draw, however many pairs repeat it
_TOO_RANDOM = 0.01  # of the value's magnitude
_UNAMPLIFIED = 5  # allowances; rounding alone does not move a value further before any step has trained on it

Sides = tuple[Record | None, Record | None]  # the base's and the head's record in one pair


class Need(IntEnum):
    """What could still change a verdict. The greatest is served first."""

    NOTHING = 0
    NUDGED_REPLAY = 1
    REPLAY = 2
    NUDGED_PAIR = 3
    PAIR = 4


_IN_REPLAYS = {Need.PAIR: Need.REPLAY, Need.NUDGED_PAIR: Need.NUDGED_REPLAY}


@dataclass(frozen=True)
class Found:
    result: CheckResult  # as it is if no more pairs come
    wants: Need = Need.NOTHING

    @property
    def has_failed(self) -> bool:
        return self.result.failed and not self.wants


@dataclass(frozen=True)
class _Gap:
    """How far apart some records are. A mismatch that has no size is infinitely far."""

    excess: float = 0  # as a multiple of the allowance
    size: float | None = None
    reason: Reason = Reason.VALUE


@dataclass(frozen=True)
class PlaceJudge:
    name: str
    place: Place
    first: Record  # the base's
    computed_in: str | None
    floor: float

    def judge(self, sides: Mapping[PairKind, Sequence[Sides]]) -> Found:
        """`sides` has every kind of pair that ran, even if none of that kind reached this place."""
        measured, short, replays = (sides.get(kind, ()) for kind in PairKind)
        found = self._judge([*measured, *short])
        if PairKind.SHORT not in sides:
            return found
        if not (so_far := self._only_in_longer_pairs(found, measured, short)):
            return found
        if len(_plain(replays)) < FEWEST_PAIRS:
            is_out_of_reach = PairKind.REPLAY in sides and not replays
            return Found(so_far.result, Need.NOTHING if is_out_of_reach else Need.REPLAY)
        again = self._judge(replays)
        is_kept = found.result.finding is CheckFinding.UNSTEADY and not again.result.differs
        return Found(found.result if is_kept else again.result, _IN_REPLAYS.get(again.wants, Need.NOTHING))

    def _only_in_longer_pairs(self, found: Found, measured: Sequence[Sides], short: Sequence[Sides]) -> Found | None:
        """Return what the measured pairs suggest, if the short ones were too short to confirm it."""
        if not short:
            return found if found.wants else None
        passes = found.result.finding in (CheckFinding.SAME, CheckFinding.UNSTEADY) and not found.wants
        if not passes or len(_histories([*measured, *short])) < 2:
            return None
        # If the sides round differently even in a short pair, many more steps can take them much further apart.
        least = _TOO_RANDOM if any(self._gap(pair).excess for pair in _plain(short)) else 0
        gaps = ((self._gap(pair), pair) for pair in measured)
        outside = [(gap, pair) for gap, pair in gaps if gap.excess > 1 and (gap.size is None or gap.size > least)]
        return self._outside(CheckFinding.UNSTEADY, len(measured) + len(short), outside, 1) if outside else None

    def _judge(self, sides: Sequence[Sides]) -> Found:
        plain = _plain(sides)
        nudged = [(base, head) for base, head in sides if base and base.call.is_nudged]
        if all(self._gap(pair).excess <= 1 for pair in plain):
            if (unread := self.first.part.unread) is not None:
                return self._found(CheckFinding.UNCHECKED, len(plain), reason=Reason.UNREAD, base=unread)
            return self._found(CheckFinding.SAME, len(plain))
        if found := self._new_non_finite(plain):
            return found
        histories = _histories(plain)
        if len(histories) > 1 and self._range(plain).excess > 1:
            # The base may vary only because earlier loops ran for different numbers of steps.
            usual = max(reversed(histories), key=histories.__getitem__)
            wants = Need.PAIR if len(plain) < _MOST_PAIRS else Need.NOTHING  # ranks never run a short pair
            plain = [(base, head) for base, head in plain if base is None or base.call.steps_before == usual]
            if len(plain) < FEWEST_PAIRS:
                return self._found(CheckFinding.RANDOM, len(plain), wants, reason=Reason.STEPS_BEFORE)
        found = self._against_the_range(plain[:_MOST_PAIRS])
        if not (found.result.differing_pairs and self._may_be_amplified(plain)):
            return found
        return self._with_nudged(found, plain, nudged)

    def _new_non_finite(self, sides: Sequence[Sides]) -> Found | None:
        """A NaN or infinity where the base never has one fails in a single process, as a crash does."""
        usual = {kind for base, _ in sides if base for kind in _non_finite_kinds(base)}
        broken = [(base, head) for base, head in sides if base and head and _non_finite_kinds(head) - usual]
        if not broken:
            return None
        wants = Need.PAIR if len(sides) < FEWEST_PAIRS else Need.NOTHING
        details = {"reason": Reason.NON_FINITE, "differing_pairs": len(broken), **_described(broken[0])}
        return self._found(CheckFinding.DIFFERS, len(sides), wants, **details)

    def _may_be_amplified(self, sides: Sequence[Sides]) -> bool:
        call, part = self.first
        excess = min(self._gap(pair).excess for pair in sides)
        is_eligible = call.has_weights and not call.has_tolerance and "float" in part.dtype
        return is_eligible and excess < (math.inf if call.updates else _UNAMPLIFIED)

    def _with_nudged(self, found: Found, plain: Sequence[Sides], nudged: Sequence[Sides]) -> Found:
        if len(nudged) < _NUDGED_PAIRS:
            return Found(found.result, Need.NUDGED_PAIR)
        if len(_histories([*plain, *nudged])) > 1:
            plain = []  # nudged pairs are short, and the value may depend on the steps before it
        sides = [*nudged[:_NUDGED_PAIRS], *plain][:_MOST_PAIRS]
        ranges = _RANGES if self.first.part.shape else _RANGES_OF_A_NUDGED_NUMBER
        found = self._against_the_range(sides, ranges)
        if found.result.finding is CheckFinding.RANDOM and found.result.size:
            return Found(found.result.model_copy(update={"reason": Reason.AMPLIFIED}))
        return found if plain else Found(found.result)

    def _against_the_range(self, sides: Sequence[Sides], ranges: float = _RANGES) -> Found:
        count, spread, has_tolerance = len(sides), self._range(sides), self.first.call.has_tolerance
        # A tolerance that the script gave is widened only if the base itself does not keep to it.
        widening = 0 if has_tolerance and spread.excess <= 1 else spread.excess
        limit = max(_RANGES_OF_FEW.get(count, ranges) * widening, 1)
        gaps = sorted(((self._gap(pair), pair) for pair in sides), key=lambda each: each[0].excess)
        if outside := [each for each in gaps if each[0].excess > limit]:
            is_sure = len(outside) >= PAIRS_OUTSIDE
            differs = is_sure or len(outside) == count >= FEWEST_PAIRS
            found = self._outside(CheckFinding.DIFFERS if differs else CheckFinding.UNSTEADY, count, outside, limit)
            return Found(found.result, Need.NOTHING if is_sure or count == _MOST_PAIRS else Need.PAIR)
        # The wide limit of a few pairs must not pass what the usual limit would not.
        wants = Need.PAIR if gaps[-1][0].excess > max(ranges * widening, 1) else Need.NOTHING
        if spread.excess > 1 and (has_tolerance or spread.size is None or spread.size > _TOO_RANDOM):
            return self._found(CheckFinding.RANDOM, count, wants, reason=spread.reason, size=spread.size)
        return self._found(CheckFinding.SAME, count, wants)

    def _outside(self, finding: CheckFinding, pairs: int, outside: Sequence[tuple[_Gap, Sides]], limit: float) -> Found:
        typical, pair = outside[len(outside) // 2]
        return self._found(
            finding,
            pairs,
            Need.NOTHING,
            reason=typical.reason,
            size=typical.size,
            allowed=typical.size and typical.size * limit / typical.excess,
            differing_pairs=len(outside),
            **_described(pair),
        )

    def _found(self, finding: CheckFinding, pairs: int, wants: Need = Need.NOTHING, **details: object) -> Found:
        fields = {"name": self.name, "finding": finding, "gated": self.first.call.gate, "pairs": pairs, **details}
        if details:
            place = self.place
            fields |= {"part": place.path, "loop": place.loop, "step": place.step, "rank": place.rank}
        return Found(CheckResult.model_validate(fields), wants)

    def _range(self, sides: Sequence[Sides]) -> _Gap:
        return self._gap([base for base, _ in sides])

    def _gap(self, records: Sequence[Record | None]) -> _Gap:
        """Measure the range of some records by the allowance of the first, which is the base's."""
        parts = [record.part for record in records if record]
        if records[0] is None or len(parts) < len(records):
            return _Gap(math.inf, reason=Reason.MISSING)
        call, first = records[0]
        if all(each == first for each in parts[1:]):
            return _Gap()
        for reason, attribute in ((Reason.FORM, "form"), (Reason.TEXT, "digest"), (Reason.NON_FINITE, "non_finite")):
            if len({getattr(each, attribute) for each in parts}) > 1:
                return _Gap(math.inf, reason=reason)
        allowance = Allowance(first, call, rounding(first, self.computed_in, call.updates), self.floor)
        differences = np.ptp([each.numbers for each in parts], axis=0)
        return _Gap(allowance.excess(differences), allowance.size(differences))


def _plain(sides: Sequence[Sides]) -> list[Sides]:
    return [(base, head) for base, head in sides if not (base and base.call.is_nudged)]


def _non_finite_kinds(record: Record) -> set[int]:
    return {kind for kind, count in enumerate(record.part.non_finite) if count}


def _histories(sides: Sequence[Sides]) -> Counter[int]:
    """Count the base's processes by how many steps they had run in earlier loops."""
    return Counter(base.call.steps_before for base, _ in sides if base)


def _described(pair: Sides) -> dict[str, str]:
    """Say what each side has. Unequal numbers of earlier steps may be all that makes them differ, so give those too."""
    are_unequal = len({each.call.steps_before for each in pair if each}) > 1

    def described(record: Record) -> str:
        return str(record.part) + f" after {counted(record.call.steps_before, 'step')}" * are_unequal

    return {side: described(each) if each else "nothing" for side, each in zip(("base", "head"), pair, strict=True)}
