"""Chooses which calls of `check` to record, and appends each as a line of JSON to this process's own file."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from pacegate_bench.checks.arithmetic import Arithmetic
from pacegate_bench.checks.nests import summarise
from pacegate_bench.checks.weights import NUDGE_VARIABLE, nudge_if_asked
from pacegate_bench.position import position
from pacegate_bench.pytest.calls import LOOP_PREFIX
from pacegate_bench.torch.compiled_random import may_have_compiled_random

_STEPS = 5  # for one name in one loop
_CALLS_IN_A_STEP = 100
_CALLS_OUTSIDE_LOOPS = 20
_BYTES = 15 * 2**20  # for all ranks together
_NAME_LENGTH = 300


class Recorder:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: dict[tuple[str | None, str], Counter[int]] = defaultdict(Counter)  # by step
        self._test = ""
        self._arithmetic = Arithmetic()
        self._started = time.time_ns()
        self._rank, ranks = _rank_and_ranks()
        self._bytes_left = _BYTES // ranks

    def record(self, prefix: str, name: str, value: object, options: dict[str, Any]) -> None:
        with self._lock:
            if self._bytes_left < 0:
                return
            is_first = not self._calls
            if (test := os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]) != self._test:
                self._arithmetic.close()
                self._test, self._arithmetic = test, Arithmetic()
            name = (f"{test}: {name}" if test else name)[-_NAME_LENGTH:].encode(errors="replace").decode()
            call = {"name": name, "loop": position.loop, "rank": self._rank, **options}
            if position.is_timed:
                if not self._calls[position.loop, name]:
                    self._write(prefix, {**call, "left_out": "timed"})
            elif place := self._place(name):
                started = time.perf_counter()
                call.update(place, parts=summarise(value), computed_in=self._arithmetic.lowest_precision())
                before = place["steps_before"]
                call["updates"] = place["step"] + (before if before and self._arithmetic.trains else 0)
                call.update(has_weights=self._arithmetic.has_weights, is_nudged=NUDGE_VARIABLE in os.environ)
                call["is_compiled"] = may_have_compiled_random()
                self._write(prefix, {**call, "seconds": time.perf_counter() - started})
                if is_first and position.number < 0:
                    nudge_if_asked()  # no loop has done so

    def _place(self, name: str) -> dict[str, int] | None:
        """Number this call, or return None if enough are recorded. Outside a loop, each call counts as a step."""
        calls = self._calls[position.loop, name]
        if position.loop is None:
            step, most_steps, before = len(calls), _CALLS_OUTSIDE_LOOPS, position.earlier_steps + position.number + 1
        else:
            # A test's warm-up is cut short by the clock, so only its first step is sure to be there on both sides.
            most_steps = 1 if position.loop.startswith(LOOP_PREFIX) else _STEPS
            step, before = position.number, position.earlier_steps
        if (step not in calls and len(calls) == most_steps) or calls[step] == _CALLS_IN_A_STEP:
            return None
        calls[step] += 1
        return {"step": step, "call": calls[step] - 1, "steps_before": before}

    def _write(self, prefix: str, call: dict[str, Any]) -> None:
        line = json.dumps(call)
        self._bytes_left -= len(line) + 1
        if self._bytes_left < 0:
            line = json.dumps({"name": call["name"], "gate": call["gate"], "left_out": "size"})
        # The names sort by the time of the first check, so that a command's scripts are read in their order.
        with Path(f"{prefix}{self._started}-{call['rank']}-{os.getpid()}").open("a", encoding="ascii") as file:
            file.write(line + "\n")


def _rank_and_ranks() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")  # not every launcher sets the variables
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    rank, ranks = (os.environ.get(name, "") for name in ("RANK", "WORLD_SIZE"))  # either may be -1 without ranks
    return int(rank) if rank.isdecimal() else 0, max(int(ranks) if ranks.isdecimal() else 1, 1)


recorder = Recorder()
