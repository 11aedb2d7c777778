"""The sequential test of one build: pairs are added until each metric is decided or the budget ends."""

from collections.abc import Mapping

from runners.protocol import Comparison, Finding
from runners.verdict.allowance import Allowance
from runners.verdict.series import Series

FALSE_ALARM_RATE = 0.01
FALSE_PASS_RATE = 0.05


class Trial:
    """A metric's first clear finding stands, and it takes no more pairs.

    Any one metric can fail the build, so they share the false alarms. A slowdown is wrongly passed only by its own
    metric, so each has the whole rate of false passes.
    """

    def __init__(self, series: Mapping[str, Series], earlier_builds: int = 0) -> None:
        self.series = series
        self.undecided = dict(series)
        self.has_failed = False
        self._pairs = 0
        self._latest: dict[str, tuple[Finding, float]] = {}
        self._alarms = Allowance(FALSE_ALARM_RATE / max(len(series), 1), earlier_builds)
        self._passes = Allowance(FALSE_PASS_RATE, earlier_builds)

    @property
    def is_over(self) -> bool:
        return self.has_failed or not self.undecided

    @property
    def finding(self) -> Finding:
        if self.has_failed or any(series.failed_before for series in self.undecided.values()):
            return Finding.FAIL
        return Finding.INCONCLUSIVE if self.undecided else Finding.PASS

    def add(self, pair: Mapping[str, tuple[float, float]], progress: float) -> None:
        """`pair` has the base's and head's value of each undecided metric; `progress` is the budget's used share."""
        self._pairs += 1
        self._alarms.advance(self._pairs, progress)
        self._passes.advance(self._pairs, progress)
        for name in [name for name in self.undecided if name in pair]:
            series = self.undecided[name]
            series.add(*pair[name])
            earlier = len(series.earlier.base)
            finding = series.finding(self._alarms.critical(earlier), self._passes.critical(earlier))
            self._latest[name] = finding, self._passes.critical(earlier)
            if finding is not Finding.INCONCLUSIVE:
                self.has_failed |= finding is Finding.FAIL
                del self.undecided[name]

    def comparison(self, name: str) -> Comparison:
        """The interval is as wide as a Pass would need, so it holds although the test chose when to stop."""
        return self.series[name].comparison(*self._latest[name])
