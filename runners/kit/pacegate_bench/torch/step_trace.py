"""Traces one step with torch's profiler, and marks in the trace which line of the project is running.

The profiler's own Python tracer knows only functions. So `sys.settrace` follows the project's frames, and whenever the
line changes it records an empty event, named after the number of the new stack. Unlike a dispatch mode, this changes
neither the operators that run nor what torch.compile compiles.
"""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections import Counter
from types import CodeType, FrameType
from typing import Any

import torch

from pacegate_bench.observing.request import Request
from pacegate_bench.observing.stacks import Stack, is_check, project_stack
from pacegate_bench.torch import compiler_events, probes

# A step may run millions of lines of plain Python. These bound its time and the trace's size.
_MARKS_OF_A_LINE = 2_000  # further runs of the line count for its caller
_MARKS = 50_000
_CALLBACKS = 2_000_000
_READS = ("cpu", "tolist")  # on a CPU, these methods run no operator that shows that a GPU would be waited for


class StepTrace:
    """Starts to trace the calling thread. Call `save` after the step, and `close` in any case."""

    def __init__(self, request: Request) -> None:
        if torch._C._autograd._profiler_enabled():
            raise RuntimeError("the benchmark is running torch's profiler itself")
        self._request = request
        self._event = torch._C._profiler._RecordFunctionFast
        self._set_compiler = torch._C._dynamo.eval_frame.set_eval_frame
        self._stacks: dict[Stack | None, int] = {}
        self._runs: Counter[tuple[CodeType, int]] = Counter()
        self._marks = self._callbacks = 0
        self._is_at_caller = False  # the last mark stands for a line that has run too often
        self._earlier = sys.gettrace(), sys.getprofile()
        self._on_gpu = probes.uses_cuda()
        if dynamo := sys.modules.get("torch._dynamo.eval_frame"):  # or it would compile the callbacks
            for method in (self._on_call, self._on_line, self._on_c_call):
                dynamo.skip_code(method.__code__)
        probes.sync()
        # torch.profiler.profile would import the compiler, which takes seconds.
        profile: Any = torch.autograd.profiler.profile
        self._profiler = profile(use_kineto=True, use_device="cuda" if self._on_gpu else None)
        self._profiler.__enter__()
        self._is_open = True
        atexit.register(self.close)
        self._follow(sys._getframe())

    def save(self) -> dict[str, Any]:
        """Write the trace into the request's folder, and return what the runner needs to read it."""
        self.close()
        file = f"trace-{os.getpid()}-{time.monotonic_ns()}.json"
        self._profiler.export_chrome_trace(str(self._request.folder / file))
        return {"trace": file, "stacks": list(self._stacks), **compiler_events.new()}

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._unfollow()
            self._mark("end")
            atexit.unregister(self.close)
            self._profiler.__exit__(None, None, None)

    def _follow(self, frame: FrameType | None) -> None:
        self._mark_stack(frame)
        while frame is not None:
            if self._request.project_path(frame.f_code.co_filename):
                frame.f_trace = self._on_line
            frame = frame.f_back
        sys.settrace(self._on_call)
        if not self._on_gpu:
            sys.setprofile(self._on_c_call)

    def _unfollow(self) -> None:
        sys.settrace(self._earlier[0])
        sys.setprofile(self._earlier[1])

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        compiler = self._set_compiler(None)
        try:
            self._callbacks += 1
            if self._callbacks > _CALLBACKS:
                self._give_up()
            elif is_check(frame):
                self._mark_stack(frame)
                frame.f_trace_lines = False
                return self._on_line
            elif self._request.project_path(frame.f_code.co_filename):
                return self._on_line
            return None
        finally:
            self._set_compiler(compiler)

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if not self._is_open or event == "exception":
            return self._on_line if self._is_open else None
        compiler = self._set_compiler(None)
        try:
            place = frame.f_code, frame.f_lineno if event == "line" else -1
            self._runs[place] += 1
            self._callbacks += 1
            if self._marks > _MARKS or self._callbacks > _CALLBACKS:
                self._give_up()
            elif self._runs[place] <= _MARKS_OF_A_LINE or is_check(frame):
                self._mark_stack(frame if event == "line" else frame.f_back)
            elif not self._is_at_caller:
                self._mark_stack(frame.f_back)
                self._is_at_caller = True
            return self._on_line
        finally:
            self._set_compiler(compiler)

    def _on_c_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in _READS and isinstance(function.__self__, torch.Tensor):
            with self._event(f"pacegate:Tensor.{function.__name__}"):
                pass

    def _give_up(self) -> None:
        """Stop following lines. The rest of the step's operators are still counted."""
        self._unfollow()
        self._mark_stack(None)

    def _mark_stack(self, frame: FrameType | None) -> None:
        self._marks += 1
        self._is_at_caller = False
        self._mark(self._stacks.setdefault(project_stack(frame, self._request), len(self._stacks)))

    def _mark(self, name: object) -> None:
        with self._event(f"pacegate:{name}"):
            pass
