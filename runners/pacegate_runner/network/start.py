"""The settings that the runner sends to the proxy's process. A separate module keeps that process's imports few."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pacegate_runner.network.indexes import Origin
from pacegate_runner.network.policy import Policy


@dataclass(frozen=True)
class ProxySettings:
    policy: Policy
    # A listening socket: the proxy's own, or a Unix socket over which the sandbox will send its listening sockets.
    descriptor: int
    on_loopback: Sequence[Origin] = ()  # indexes that have a listener each, after the proxy's
    certificate: bytes = field(default=b"", repr=False)  # with its key
    login: str | None = field(default=None, repr=False)
