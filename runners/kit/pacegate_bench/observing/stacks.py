"""Reduces a thread's call stack to the project's own lines."""

from __future__ import annotations

import os
from types import FrameType

from pacegate_bench.observing.request import Request

Frame = tuple[str, int, str, int]  # the file, the line, the function and its first line
Stack = tuple[Frame, ...]  # outermost first

_DEPTH = 100
_KIT = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120


def project_stack(frame: FrameType | None, request: Request) -> Stack | None:
    """Return the project's frames, or None during `pacegate_bench.check`, which is not the benchmark's own work."""
    frames = []
    while frame is not None:
        code = frame.f_code
        if is_check(frame):
            return None
        if path := request.project_path(code.co_filename):
            frames.append((path, frame.f_lineno or code.co_firstlineno, code.co_name, code.co_firstlineno))
        elif code.co_name == "_bootstrap" and code.co_filename.endswith("/multiprocessing/process.py"):
            break  # a forked worker still has its parent's frames
        frame = frame.f_back
    return tuple(reversed(list(dict.fromkeys(frames))[:_DEPTH]))  # recursion would make each sample's stack a new one


def is_check(frame: FrameType) -> bool:
    return frame.f_code.co_name == "check" and frame.f_code.co_filename.startswith(_KIT)
