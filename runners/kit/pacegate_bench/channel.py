"""A loop's connection to the runner: lines of JSON over a Unix socket."""

from __future__ import annotations

import json
import os
import socket
from typing import Any

ADDRESS_VARIABLE = "PACEGATE_TURNS"


class Channel:
    def __init__(self, address: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(address)

    @classmethod
    def open(cls) -> Channel | None:
        """Connect to the runner, or return None if the benchmark is run by hand."""
        address = os.environ.get(ADDRESS_VARIABLE)
        return cls(address) if address else None

    def close(self) -> None:
        self._socket.close()

    def send(self, message: dict[str, Any]) -> None:
        self._socket.sendall(json.dumps(message).encode() + b"\n")

    def exchange(self, message: dict[str, Any]) -> Any:
        """Send a message and return the reply. A socket that the runner passes with it is under the key `peer`."""
        self.send(message)
        line, sent_along = b"", {}
        while not line.endswith(b"\n"):
            block, descriptors, *_ = socket.recv_fds(self._socket, 4096, 1)
            if not block:
                raise SystemExit("pacegate_bench: lost the connection to the runner")
            line += block
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
                sent_along["peer"] = socket.socket(fileno=descriptor)
                sent_along["peer"].settimeout(None)  # the script may have set a default
        return {**json.loads(line), **sent_along}
