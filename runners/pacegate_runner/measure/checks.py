"""Collects what `pacegate_bench.check` recorded in a comparison's pairs, and says when more pairs are needed."""

from collections.abc import Iterator
from contextlib import suppress

from pacegate_runner.measure.pairs import Unmeasurable
from pacegate_runner.protocol import Benchmark, JobResult
from pacegate_runner.verdict.check_places import FEWEST_PAIRS, Need
from pacegate_runner.verdict.check_records import PairKind, Recording, read_recording
from pacegate_runner.verdict.checks import CheckVerdict, judge_checks
from pacegate_runner.workspace import folders
from pacegate_runner.workspace.environment import Side

_NUDGE_VARIABLE = "PACEGATE_NUDGE"
_ROUTINE_PAIRS = 8  # of the timed ones, that are recorded
_ROUTINE_SHARE = 0.03  # of the budget, after which they are recorded only while something is in doubt
_MOST_PAIRS = 32
_BYTES_LIMIT = 32 * 2**20  # for one run of the benchmark
_NAMES_SHOWN = 5


class Checks:
    """The checked values of one comparison. A branch's build records none: its changes were accepted already."""

    def __init__(self, benchmark: Benchmark, base: Side, head: Side) -> None:
        self._benchmark = benchmark
        self._sides = base, head
        self._pairs: list[tuple[Recording, Recording]] = []
        self._verdict = CheckVerdict()
        self._is_on = benchmark.compares and not benchmark.may_retire

    @property
    def wants_more(self) -> bool:
        has_too_few = bool(self._verdict.results) and len(self._pairs) < FEWEST_PAIRS
        return has_too_few or (bool(self._verdict.wants) and len(self._pairs) < _MOST_PAIRS)

    @property
    def has_failed(self) -> bool:
        return self._verdict.has_failed

    @property
    def wanted_kind(self) -> PairKind:
        return PairKind.REPLAY if self._verdict.wants in (Need.REPLAY, Need.NUDGED_REPLAY) else PairKind.SHORT

    def begin_pair(self, kind: PairKind) -> None:
        """Have the next pair record its checks, if that is worth the time."""
        is_for_checks = kind is not PairKind.MEASURED
        seconds = sum(side.seconds for pair in self._pairs for side in pair)
        is_cheap = seconds < _ROUTINE_SHARE * self._benchmark.budget_seconds
        is_routine = len(self._pairs) < _ROUTINE_PAIRS and (is_cheap or self._verdict.wants is Need.PAIR)
        if self._is_on and (is_for_checks or is_routine or len(self._pairs) < FEWEST_PAIRS):
            base, head = self._sides
            nudges = is_for_checks and self._verdict.wants in (Need.NUDGED_PAIR, Need.NUDGED_REPLAY)
            base.check_variables, head.check_variables = {_NUDGE_VARIABLE: str(len(self._pairs))} if nudges else {}, {}

    def end_pair(self, kind: PairKind, *, is_base_broken: bool) -> None:
        if self._sides[0].check_variables is None:
            return
        for side in self._sides:
            side.check_variables = None
        base, head = map(self._read, self._sides)
        base.kind = head.kind = kind
        head.keep_only_what_is_in(base)
        self._pairs.append((base, head))
        self._verdict = judge_checks(self._pairs, self._benchmark.evidence.differences, is_base_broken=is_base_broken)

    def add_to(self, result: JobResult) -> JobResult:
        """Return the result with the verdicts. A failure is in `problem` too, which an older service reads."""
        if not self._is_on:
            return result
        earlier = self._benchmark.evidence.differences
        results = (self._verdict if self._pairs else judge_checks([], earlier, is_base_broken=True)).results
        problems = [result.problem] if result.problem else []
        if failed := [each.name for each in results if each.failed]:
            more = f" and {len(failed) - _NAMES_SHOWN:,} more" if len(failed) > _NAMES_SHOWN else ""
            problems.append(f"the head does not compute {', '.join(failed[:_NAMES_SHOWN])}{more} as the base does")
        return result.model_copy(update={"checks": results, "problem": ". Also, ".join(problems) or None})

    def _read(self, side: Side) -> Recording:
        try:
            return read_recording(_lines(side), self._benchmark.on(side.name).aliases)
        except ValueError:
            problem = "the benchmark's checks cannot be read: they are too large, or not as pacegate_bench writes them"
            raise Unmeasurable(side.blame(problem), {}) from None


def _lines(side: Side) -> Iterator[bytes]:
    """Yield the complete lines of the files that the side's latest run wrote, and delete those."""
    size = 0
    for path in folders.glob(side.folder, f"{side.checks_prefix}*"):
        content = folders.read_plain(side.folder, path.relative_to(side.folder)) or b""
        with suppress(OSError):
            path.unlink()
        size += len(content)
        if size > _BYTES_LIMIT:
            raise ValueError("too large")
        yield from content.split(b"\n")[:-1]
