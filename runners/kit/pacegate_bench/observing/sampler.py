"""A sampling profiler: a thread that notes, about every millisecond, the line that each other thread is on.

It runs only in a pair that is not judged. The runner has every Python of such a pair call `start` as it begins, so it
also reaches a script that does not use this library, and a data loader's workers. Each process appends to a file of
its own as it goes, because a worker is killed without warning.
"""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time
from types import FrameType
from typing import Any

from pacegate_bench.observing.request import Request
from pacegate_bench.observing.stacks import Stack, project_stack
from pacegate_bench.position import position

_INTERVAL = 0.001
_SWITCH_INTERVAL = 0.00005  # with Python's 5 ms, samples would land only where a library releases the GIL
_SLOWING = 10_000  # the interval grows by `_INTERVAL` for this many samples, which bounds the file of a long run
_FLUSH_SECONDS = 0.1
_WAITING = ("threading.py", "queue.py", "queues.py", "selectors.py", "connection.py", "subprocess.py", "thread.py")


class Sampler:
    """The sampler of one process. `loop` names the loop while one of its steps runs, in `loop_thread`."""

    def __init__(self, request: Request) -> None:
        self.loop: str | None = None
        self.loop_thread = 0
        self._request = request
        self._is_forked = False
        self._begin()

    def _begin(self) -> None:
        self._file = f"samples-{os.getpid()}-{time.monotonic_ns()}.jsonl"
        self._totals: dict[str, tuple[int, float]] = {}
        self._numbers: dict[tuple[Stack, str], int] = {}
        self._pending: dict[str, list[Any]] = {"stacks": [], "samples": []}
        self._taken = 0
        self._lock = _thread.allocate_lock()
        # Unknown to `threading`, so that it is not taken for a data loader's thread.
        _thread.start_new_thread(self._run, ())

    def begin_in_child(self) -> None:
        self.loop, self._is_forked = None, True
        self._begin()

    def end_pass(self, loop: str, steps: int, seconds: float) -> None:
        """Write the samples, with the loop's timed steps so far and their seconds."""
        with self._lock:
            self.loop, self._totals[loop] = None, (steps, seconds)
        self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._pending["samples"] or self._totals:
                self._request.append(self._file, {**self._pending, "loops": self._totals})
                self._pending, self._totals = {"stacks": [], "samples": []}, {}

    def _run(self) -> None:
        last = flushed = time.monotonic()
        last_cpu, jitter = time.process_time(), 0.0
        while True:
            jitter = (jitter + 0.618) % 1  # or the samples could keep step with the benchmark
            interval = _INTERVAL * (1 + self._taken / _SLOWING)
            time.sleep(interval * (0.5 + jitter))
            now, cpu = time.monotonic(), time.process_time()
            # A late sample stands for the whole gap if a call held the GIL, but not if the process was paused.
            seconds = min(now - last, cpu - last_cpu + 2 * interval)
            last, last_cpu = now, cpu
            if (self.loop and position.is_timed) or self._request.samples_whole_run or self._is_worker():
                with self._lock:
                    self._sample(now, seconds)
            if now - flushed > _FLUSH_SECONDS:
                flushed = now
                self.flush()

    def _is_worker(self) -> bool:
        process = sys.modules.get("multiprocessing.process")
        return self._is_forked or getattr(process, "_parent_process", None) is not None

    def _sample(self, now: float, seconds: float) -> None:
        loop, frames = self.loop, sys._current_frames()
        del frames[_thread.get_ident()]
        for thread, frame in frames.items():
            stack, is_step = project_stack(frame, self._request), loop is not None and thread == self.loop_thread
            if stack is None or not (is_step or (stack and self._is_working(frame))):
                continue
            key = stack, "" if self._request.project_path(frame.f_code.co_filename) else _label(frame)
            if key not in self._numbers:
                self._numbers[key] = len(self._numbers)
                self._pending["stacks"].append(key)
            sample = round(now, 6), round(seconds, 6), thread, self._numbers[key], loop if is_step else None
            self._pending["samples"].append(sample)
            self._taken += 1

    def _is_working(self, frame: FrameType) -> bool:
        """Whether a thread is doing anything but wait for another thread or process, which is sampled itself."""
        filename = frame.f_code.co_filename
        return filename.rpartition("/")[2] not in _WAITING or self._request.project_path(filename) is not None


def _label(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"


current: Sampler | None = None


def start() -> Sampler | None:
    """Start this process's sampler if the runner asks for samples, unless it is running already."""
    global current
    if current is None and (request := Request.read()) and (request.sampled or request.samples_whole_run):
        sys.setswitchinterval(_SWITCH_INTERVAL)
        current = Sampler(request)
        atexit.register(current.flush)
        os.register_at_fork(after_in_child=current.begin_in_child)
    return current
