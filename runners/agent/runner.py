"""The runner's loop: ask for a job, carry it out, report."""

import threading
import uuid
from collections.abc import Sequence
from pathlib import Path

import structlog

from runners.agent.attempt import RETRY_SECONDS, Attempt
from runners.agent.client import Client, Unreachable
from runners.protocol import Offer
from runners.workspace.machine import Machine

_POLL_SECONDS = 0.5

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
        self.offer = Offer(
            instance=uuid.uuid4().hex, name=name, device=machine.device, labels=tuple(labels), takes_strangers=True
        )
        self._leaving = threading.Event()
        self._attempt: Attempt | None = None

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
                self._leaving.wait(RETRY_SECONDS)

    def leave(self) -> None:
        """Ends the running job and hands it back for another runner."""
        self._leaving.set()
        if self._attempt:
            self._attempt.stop()

    def take_one(self) -> bool:
        """False if no job fitted."""
        if self._leaving.is_set() or (job := self._client.claim(self.offer)) is None:
            return False
        self._attempt = Attempt(self._client, job, self._machine, self.offer.name, self._work_dir)
        self._attempt.run()
        return True
