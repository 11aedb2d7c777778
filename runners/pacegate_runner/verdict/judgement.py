"""The verdict on one metric, updated after each pair."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

from pacegate_runner.protocol import Comparison, Finding
from pacegate_runner.verdict.moments import Moments
from pacegate_runner.verdict.series import Series, typical

# With fewer pairs, a head that is slow in one process of three would look clean more than 5 times in 100.
_PAIRS_TO_SETTLE = 8
_PROMISING_T = 3
_DIFFERENT_T = 2
_WIDEST_TAIL = 0.005


@dataclass
class Judgement:
    """One metric's state. A failure is final. A pass or a gain is kept for as long as the estimate agrees with it."""

    series: Series
    is_slower: bool = False
    is_held: bool = False  # fails without significance: it looks far slower, and no time is left for more pairs
    is_faster: bool = False
    passed_at: float | None = None  # the upper bound on the loss at the look where it passed
    critical: float = math.inf  # the critical value of the reported interval
    undisturbed: list[int] | None = None  # the pooled pairs that showed it slower, if outliers were left out

    @property
    def has_failed(self) -> bool:
        return self.is_slower or self.is_held

    @property
    def finding(self) -> Finding:
        if self.passed_at is not None:
            return Finding.PASS
        return Finding.FAIL if self.has_failed or self.series.failed_before else Finding.INCONCLUSIVE

    @property
    def is_settled(self) -> bool:
        """Whether it has passed, and more pairs would reveal neither an occasional slow process nor a gain."""
        series = self.series
        if self.passed_at is None or (len(series.losses) < _PAIRS_TO_SETTLE and not series.is_constant):
            return False
        return self.is_faster or not self.looks_faster

    @property
    def looks_faster(self) -> bool:
        return -self.series.moments.mean > max(self.series.tolerated, self.series.moments.margin(_PROMISING_T))

    def look(self, slower: float, within: float, faster: float) -> None:
        """Apply the three tests, given their critical values: slower, within the tolerance, and faster."""
        loss, tolerated = self.series.moments, self.series.tolerated
        self.critical = within
        if not self.series.is_gated:
            return
        if (bound := loss.mean + loss.margin(within)) <= tolerated:
            self.passed_at = bound
        elif loss.mean > tolerated:
            self.passed_at = None
        self.is_slower = loss.mean > max(tolerated, loss.margin(slower))
        self.is_faster = -loss.mean > tolerated and (self.is_faster or -loss.mean > loss.margin(faster))
        if self.is_faster:
            self.mark_faster()

    def mark_faster(self) -> None:
        self.is_faster, self.passed_at = True, self.passed_at or 0

    def mark_slower(self, undisturbed: list[int]) -> None:
        self.is_slower, self.is_faster, self.passed_at, self.undisturbed = True, False, None, undisturbed

    def comparison(self) -> Comparison:
        """Return the estimate with its interval: the one that a pass needs, or the 99% interval if that is narrower.

        The ends are then adjusted to agree with the tests. The interval includes zero unless the change is significant,
        and reaches the tolerance unless the metric has passed.
        """
        series, finding = self.series, self.finding
        kept = self._kept()
        loss = Moments.of(series.losses[pair] for pair in kept)
        margin = loss.margin(min(self.critical, -float(stdtrit(max(loss.count - 1, 1), _WIDEST_TAIL))))
        best, worst = loss.mean - margin, loss.mean + margin
        if self.passed_at is not None:
            worst = max(min(worst, self.passed_at), loss.mean)
        elif series.is_gated:
            worst = max(worst, series.tolerated)
        if series.is_gated and loss.mean > series.tolerated and not self.is_held:
            best = max(best, 0) if self.is_slower else min(best, 0)
        if series.is_gated and -loss.mean > series.tolerated:
            worst = min(worst, 0) if self.is_faster else max(worst, 0)
        low, high = (worst, best) if series.better == "higher" else (best, worst)
        return Comparison(
            finding=finding,
            base=typical(self.counted(series.base)),
            change=series.change(loss.mean),
            low=series.change(low),
            high=series.change(high),
            tolerance=series.tolerance,
            pairs=len(series.base) if self._is_worse_than_earlier() else len(series.losses),
            stands=finding is Finding.FAIL and not self.has_failed,
            held=self.is_held,
            faster=self.is_faster,
            outliers=len(series.base) - len(self.counted(series.base)),
        )

    def counted(self, values: list[float]) -> list[float]:
        """Return one side's values from this build, without the outliers."""
        first = len(self.series.earlier.base)
        return [values[pair - first] for pair in self._kept() if pair >= first] or values

    def _kept(self) -> Sequence[int]:
        """Return the indexes of the pooled pairs in the estimate. It must not understate what /accept-perf accepts."""
        losses = self.series.losses
        if self._is_worse_than_earlier():
            return range(len(self.series.earlier.base), len(losses))
        if self.undisturbed is None:
            return range(len(losses))
        worst = max(losses[pair] for pair in self.undisturbed)
        slow = [pair for pair, loss in enumerate(losses) if loss > worst]  # several slow outliers are the head's fault
        return sorted(self.undisturbed + slow) if len(slow) > 1 else self.undisturbed

    def _is_worse_than_earlier(self) -> bool:
        """Whether this build is clearly slower than the patch's earlier ones, whose pairs would dilute the estimate."""
        first = len(self.series.earlier.base)
        if not (first and self.is_slower):
            return False
        earlier, own = Moments.of(self.series.losses[:first]), Moments.of(self.series.losses[first:])
        return own.mean - earlier.mean > math.hypot(earlier.margin(_DIFFERENT_T), own.margin(_DIFFERENT_T)) + 1e-9
