"""Polls until GitHub shows an expected change, and records the delay. The clock is injected."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeVar

from pacegate.doctor.probe.report import Differs
from pacegate_bot.dispatch.head_history import LAG_ALLOWANCE
from pacegate_bot.github.errors import Unavailable, unless_missing
from pacegate_bot.model.clock import Clock
from pacegate_runner.figures import span

T = TypeVar("T")

_SHORTEST_PAUSE = 0.5


class Interrupted(BaseException):
    """The operator asked the probe to stop."""


@dataclass
class Waiter:
    """Does the probe's waiting. A stop takes effect between requests, so no write is in flight during cleanup."""

    clock: Clock
    sleep: Callable[[float], None]
    is_stopped: Callable[[], bool] = lambda: False
    delays: list[str] = field(default_factory=list)  # of the current check, in words

    def guard(self) -> None:
        if self.is_stopped():
            raise Interrupted

    def attempts(self, within: timedelta) -> Iterator[float]:
        """Yield the seconds elapsed before each attempt: 0 for the first, and `within` for the last."""
        start, waited, limit = self.clock(), 0.0, within.total_seconds()
        while True:
            self.guard()
            yield waited
            if waited >= limit:
                return
            self.sleep(min(max(_SHORTEST_PAUSE, waited / 5), limit - waited))
            waited = (self.clock() - start).total_seconds()

    def until(self, what: str, read: Callable[[], T | None], within: timedelta = LAG_ALLOWANCE) -> T:
        """Return the first truthy result of `read`. Raises `Differs` after `within`, the service's own limit."""
        outage = None
        for waited in self.attempts(within):
            try:
                found, outage = unless_missing(read), None
            except Unavailable as error:
                found, outage = None, error
            if found:
                self.delays += [f"{what} showed after {waited:.1f} s"] if waited else []
                return found
        raise outage or Differs(f"{what} did not show within {span(within.total_seconds())}")
