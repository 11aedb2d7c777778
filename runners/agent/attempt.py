"""One attempt at a job that this runner holds: run it, and report it or hand it back."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import structlog

from runners.agent.client import Client, JobGone, Rejected, TooLarge, Unreachable
from runners.agent.job import carry_out
from runners.agent.log import LogStream
from runners.protocol import Assignment, JobResult
from runners.workspace.machine import Machine
from runners.workspace.process import JobProblem, Stopped, Watch

T = TypeVar("T")

RETRY_SECONDS = 3

log = structlog.get_logger()


class Attempt:
    def __init__(self, client: Client, job: Assignment, machine: Machine, runner: str, work_dir: Path | None) -> None:
        self._client = client
        self._job = job
        self._machine = machine
        self._runner = runner
        self._work_dir = work_dir
        self._stop = threading.Event()
        self._hands_back = True

    def stop(self, *, hand_back: bool = True) -> None:
        """From any thread. A job that a launcher holds is the launcher's to hand back, since it knows the reason."""
        self._hands_back = hand_back
        self._stop.set()

    def run(self) -> None:
        job = self._job
        about = log.bind(job=job.spec.name, build=job.build_id, pull=f"{job.source.repository}#{job.source.number}")
        about.info("job started")
        try:
            result = self._run(job)
            self._report(job, result)
            about.info("job passed" if result.passed else "job failed")
        except (JobGone, Stopped):
            about.info("job stopped")
            with suppress(JobGone, Unreachable):
                if self._hands_back:
                    self._client.release(job)

    def _report(self, job: Assignment, result: JobResult) -> None:
        try:
            self._patiently(lambda: self._client.report(job, result))
        except TooLarge as error:
            refused = JobResult(problem=f"its result is too large for the service or its proxy ({error})")
            self._patiently(lambda: self._client.report(job, refused))

    def _run(self, job: Assignment) -> JobResult:
        with LogStream(self._client, job, self._stop) as stream:
            watch = Watch(stream.write, job.spec.timeout_seconds, self._stop)
            watch.say(f"{job.spec.name} on {self._runner}, {self._machine.device}")
            try:
                token = self._patiently(lambda: self._client.checkout_token(job), watch) if job.source.private else None
                with TemporaryDirectory(prefix="pacegate-", dir=self._work_dir, ignore_cleanup_errors=True) as root:
                    result = carry_out(job, token, Path(root), self._machine, watch)
            except JobProblem as problem:
                result = JobResult(problem=str(problem), log_tail=stream.tail)
            except (JobGone, Rejected, Stopped):
                raise
            except Exception as error:
                log.exception("the runner failed")
                result = JobResult(problem=f"the runner itself failed: {error!r}", log_tail=stream.tail)
            watch.say("Passed" if result.passed else f"Failed: {result.problem or 'see the results'}")
        self._patiently(stream.flush)
        return result.model_copy(update={"seconds": watch.elapsed})

    def _patiently(self, call: Callable[[], T], watch: Watch | None = None) -> T:
        """An hour of GPU time is not thrown away because the service is restarting."""
        while True:
            try:
                return call()
            except Unreachable as error:
                log.warning("the service is unreachable", error=str(error))
                if self._stop.wait(RETRY_SECONDS):
                    raise Stopped from error
                if watch:
                    watch.check()
