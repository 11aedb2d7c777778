"""The runner's loop: ask for a job, carry it out, report."""

import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import structlog

from runners.agent.client import Client, JobGone, Rejected, TooLarge, Unreachable
from runners.agent.job import carry_out
from runners.agent.log import LogStream
from runners.protocol import Assignment, JobResult, Offer
from runners.workspace.process import JobProblem, Stopped, Watch
from runners.workspace.side import Machine

T = TypeVar("T")

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 3

log = structlog.get_logger()


class Runner:
    def __init__(
        self,
        client: Client,
        machine: Machine,
        *,
        name: str,
        labels: Sequence[str] = (),
        work_dir: Path | None = None,
    ) -> None:
        self._client = client
        self._machine = machine
        self._work_dir = work_dir
        self.offer = Offer(instance=uuid.uuid4().hex, name=name, device=machine.device, labels=tuple(labels))
        self._leaving = threading.Event()
        self._stop_job = threading.Event()

    def serve(self) -> None:
        """Until `leave` is called, or the service rejects the runner."""
        log.info(
            "waiting for jobs",
            name=self.offer.name,
            device=str(self.offer.device),
            python=self._machine.python.executable,
        )
        while not self._leaving.is_set():
            try:
                if not self.take_one():
                    self._leaving.wait(_POLL_SECONDS)
            except Unreachable as error:
                log.warning("the service is unreachable", error=str(error))
                self._leaving.wait(_RETRY_SECONDS)

    def leave(self) -> None:
        """Ends the running job and hands it back for another runner."""
        self._leaving.set()
        self._stop_job.set()

    def take_one(self) -> bool:
        """False if no job fitted."""
        self._stop_job.clear()
        if self._leaving.is_set() or (job := self._client.claim(self.offer)) is None:
            return False
        about = log.bind(job=job.spec.name, build=job.build_id, pull=f"{job.source.repository}#{job.source.number}")
        about.info("job started")
        try:
            result = self._run(job)
            self._report(job, result)
            about.info("job passed" if result.passed else "job failed")
        except (JobGone, Stopped):
            about.info("job stopped")
            with suppress(JobGone, Unreachable):
                self._client.release(job)
        return True

    def _report(self, job: Assignment, result: JobResult) -> None:
        try:
            self._patiently(lambda: self._client.report(job, result))
        except TooLarge as error:
            refused = JobResult(problem=f"its result is too large for the service or its proxy ({error})")
            self._patiently(lambda: self._client.report(job, refused))

    def _run(self, job: Assignment) -> JobResult:
        with LogStream(self._client, job, self._stop_job) as stream:
            watch = Watch(stream.write, job.spec.timeout_seconds, self._stop_job)
            watch.say(f"{job.spec.name} on {self.offer.name}, {self.offer.device}")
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
                if self._stop_job.wait(_RETRY_SECONDS):
                    raise Stopped from error
                if watch:
                    watch.check()
