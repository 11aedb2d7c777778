"""Delivers signed webhooks. They wait in a queue, so that a test can lose, repeat or reorder them."""

import hashlib
import hmac
import json
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import requests


@dataclass(frozen=True)
class Event:
    name: str
    payload: dict[str, Any]
    delivery_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    raised_at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass
class Hooks:
    url: str | None = None
    secret: str = ""
    as_form: bool = False
    waiting: deque[Event] = field(default_factory=deque)
    delivered: list[tuple[Event, int | None]] = field(default_factory=list)  # with the answer's status

    @contextmanager
    def held(self) -> Iterator[list[Event]]:
        """Keep the events raised in the block out of the queue. They are lost unless the caller puts them back."""
        queue, events = self.waiting, list[Event]()
        self.waiting = deque()
        try:
            yield events
        finally:
            events += self.waiting
            self.waiting = queue

    def deliver_all(self) -> bool:
        """Deliver every queued event, and return whether there were any."""
        had_any = bool(self.waiting)
        while self.waiting:
            self.deliver(self.waiting.popleft())
        return had_any

    def deliver(self, event: Event) -> None:
        """Deliver one event. As on GitHub, a failed delivery is never retried."""
        if self.url is None:
            return
        text = json.dumps(event.payload)
        body = (urlencode({"payload": text}) if self.as_form else text).encode()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded" if self.as_form else "application/json",
            "X-GitHub-Event": event.name,
            "X-GitHub-Delivery": event.delivery_id,
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), body, hashlib.sha256).hexdigest(),
        }
        try:
            with requests.Session() as session:
                session.trust_env = False  # the service is on loopback, whatever proxy the machine has
                self.delivered.append((event, session.post(self.url, body, headers=headers, timeout=10).status_code))
        except requests.RequestException:
            self.delivered.append((event, None))
