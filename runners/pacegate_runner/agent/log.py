"""Streams a job's output to the service. Each send is also the heartbeat that renews the job's lease."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from pacegate_runner.agent.client import Client, JobGone, Rejected, TooLarge, Unreachable
from pacegate_runner.protocol import LOG_LIMIT, TAIL_LENGTH, Assignment

_CHUNK_SIZE = 96 * 1024  # as JSON it stays under the 1 MB that proxies allow by default
_SEND_INTERVAL = 1.0


class LogStream:
    """Buffers the log and sends it every second. It sets `stop` if the service says that the lease is lost."""

    def __init__(self, client: Client, job: Assignment, stop: threading.Event) -> None:
        self._client = client
        self._job = job
        self._stop = stop
        self._lock = threading.Lock()
        self._start: deque[tuple[int, bytes]] = deque()  # unsent (offset, bytes) in the first half of LOG_LIMIT
        self._end: deque[tuple[int, bytes]] = deque()  # the same for the rest; on overflow the oldest are dropped
        self._sending: tuple[int, bytes] | None = None
        self._size = 0
        self._closing = threading.Event()
        self._sender = threading.Thread(target=self._keep_sending, daemon=True)
        self._flush_lock = threading.Lock()
        self.tail = ""
        self.waiting_for: Callable[[], str] = str
        self.refusal: Exception | None = None

    def __enter__(self) -> Self:
        self._sender.start()
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self._closing.set()
        self._sender.join()
        if self.refusal:
            raise self.refusal

    def write(self, text: str) -> None:
        piece = text.encode(errors="replace")
        with self._lock:
            (self._start if self._size < LOG_LIMIT // 2 else self._end).append((self._size, piece))
            self._size += len(piece)
            while self._end and self._end[0][0] < self._size - LOG_LIMIT // 2:
                self._end.popleft()
            self.tail = (self.tail + text)[-TAIL_LENGTH:]

    def flush(self) -> None:
        """Send all buffered text, or an empty heartbeat. A chunk that fails is sent first the next time."""
        with self._flush_lock:
            while True:
                self._sending = offset, content = self._sending or self._take()
                with suppress(TooLarge):  # the log then shows a gap
                    self._client.send_log(self._job, offset, content.decode(), self.waiting_for())
                self._sending = None
                if not self._start and not self._end:
                    return

    def _take(self) -> tuple[int, bytes]:
        with self._lock:
            pieces = self._start or self._end
            offset, content = pieces[0][0] if pieces else self._size, bytearray()
            while pieces and len(content) < _CHUNK_SIZE:
                content += pieces.popleft()[1]
            return offset, bytes(content)

    def _keep_sending(self) -> None:
        while not self._closing.wait(_SEND_INTERVAL):
            try:
                with suppress(Unreachable):
                    self.flush()
            except (JobGone, Rejected) as error:
                self.refusal = error
                self._stop.set()
                return
