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
        self._lines = self._socket.makefile("rb")

    @classmethod
    def open(cls) -> Channel | None:
        """None without a runner."""
        address = os.environ.get(ADDRESS_VARIABLE)
        return cls(address) if address else None

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_: object) -> None:
        self._lines.close()
        self._socket.close()

    def send(self, message: dict[str, Any]) -> None:
        self._socket.sendall(json.dumps(message).encode() + b"\n")

    def exchange(self, message: dict[str, Any]) -> Any:
        self.send(message)
        line = self._lines.readline()
        if not line:
            raise SystemExit("pacegate_bench: the runner has gone")
        return json.loads(line)
