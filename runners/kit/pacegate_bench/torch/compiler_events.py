"""Reads the graph breaks and recompiles that torch.compile has recorded in this process.

Both happen as a function is compiled, mostly in the warm-up, so they are read from its records and not from a trace.
"""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pacegate_bench.observing.stacks import Stack

Event = tuple[str, Stack]  # the reason, and where

_GUARD_SOURCE = re.compile(r'File "([^"]+)", line (\d+), in (\S+)')
_COMPILE_ID = re.compile(r"\d+/(\d+): ")
_reported: dict[str, Counter[Event]] = {"graph_breaks": Counter(), "recompiles": Counter()}


def new() -> dict[str, list[Event]]:
    """Return the graph breaks and recompiles since the last call, which was for an earlier loop."""
    records = sys.modules.get("torch._dynamo.utils")
    found = {}
    for kind, read in (("graph_breaks", _graph_breaks), ("recompiles", _recompiles)):
        events = Counter(read(records) if records else ())
        found[kind] = list((events - _reported[kind]).elements())
        _reported[kind] = events
    return found


def _graph_breaks(records: Any) -> list[Event]:
    """Return one event for each line. A break in a callee is recorded once for each of its callers, and per compile."""
    events: dict[tuple[str, int], Event] = {}
    for each in records.graph_break_reasons:
        stack = tuple((frame.filename, frame.lineno or 0, frame.name, 0) for frame in each.user_stack)
        events.setdefault(stack[-1][:2] if stack else ("", 0), (_first_line(each.reason), stack))
    # A break inside a loop or a `try` leaves the whole function uncompiled, which is recorded as a failure.
    for each in records.get_compilation_metrics():
        if each.fail_user_frame_filename and "Unsupported" in str(each.fail_type):
            place = each.fail_user_frame_filename, int(each.fail_user_frame_lineno or 0)
            function = each.co_name if each.co_filename == place[0] else ""
            events.setdefault(place, (_first_line(each.fail_reason), ((*place, function, 0),)))
    return list(events.values())


def _recompiles(records: Any) -> Iterator[Event]:
    """Yield each recompile. The n-th of a function records n failed guards, one for each version compiled before."""
    for code, failures in list(records.guard_failures.items()):
        start, size = 0, 1
        while start < len(failures):
            reason = max(map(str, failures[start : start + size]), key=_version)
            guard = tuple((file, int(line), name, 0) for file, line, name in _GUARD_SOURCE.findall(reason))
            function = code.co_filename, code.co_firstlineno, code.co_name, code.co_firstlineno
            yield _first_line(_COMPILE_ID.sub("", reason, count=1)).partition("  #")[0].strip(), guard or (function,)
            start, size = start + size, size + 1


def _version(reason: str) -> int:
    found = _COMPILE_ID.match(reason)
    return int(found[1]) if found else 0


def _first_line(text: object) -> str:
    return str(text).strip().partition("\n")[0]
