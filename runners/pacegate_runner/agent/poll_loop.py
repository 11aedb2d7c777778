"""The loop that runners and launchers share, and how it ends."""

import math
import time
from collections.abc import Callable
from typing import Protocol

import structlog

from pacegate_runner.agent.client import Unreachable
from pacegate_runner.agent.job_client import RETRY_SECONDS

POLL_SECONDS = 0.25

log = structlog.get_logger()


class JobTaker(Protocol):
    """Takes jobs, which then run beside the loop."""

    def start_one(self) -> bool:
        """False if there is no room, or no job fitted."""

    def tend(self) -> int:
        """Looks after the jobs that it has, and counts them."""

    def leave(self) -> None:
        """Stops those jobs, and hands them back."""


class PollLoop:
    def __init__(self, drain_seconds: float = math.inf, clock: Callable[[], float] = time.monotonic) -> None:
        self._drain_seconds = drain_seconds
        self._clock = clock
        self._ends_at: float | None = None

    def wind_down(self) -> None:
        """The first call lets running jobs finish, and a second does not. It takes no lock, so a signal may call it."""
        self._ends_at = self._clock() + (self._drain_seconds if self._ends_at is None else 0)

    def work(self, taker: JobTaker) -> None:
        """Until it is wound down, or the service rejects the runner."""
        try:
            while self._ends_at is None:
                self._take(taker)
            if running := taker.tend():
                log.info("draining: no new job is taken, and a second signal hands the rest back", running=running)
            while self._clock() < self._ends_at and taker.tend():
                time.sleep(POLL_SECONDS)
        finally:
            taker.leave()

    @staticmethod
    def _take(taker: JobTaker) -> None:
        taker.tend()
        try:
            if not taker.start_one():
                time.sleep(POLL_SECONDS)
        except Unreachable as error:
            log.warning("the service is unreachable", error=str(error))
            time.sleep(RETRY_SECONDS)
