"""Prints a metric as the line that Pacegate reads."""

from __future__ import annotations

import json
import sys
from typing import Literal


def report(name: str, value: float, *, better: Literal["higher", "lower"], unit: str = "") -> None:
    if better not in ("higher", "lower"):
        raise ValueError(f"better must be 'higher' or 'lower', not {better!r}")
    write({"name": name, "value": float(value), "unit": unit, "better": better})


def write(record: dict[str, object]) -> None:
    stream = getattr(sys.stdout, "rich_proxied_file", sys.stdout)  # a progress bar of rich's would wrap the line
    # One write, so that another thread's output cannot split the line.
    stream.write(f"PACEGATE_METRIC {json.dumps(record)}\n")
    stream.flush()
