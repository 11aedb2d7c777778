"""Keeps each loop's total over all its passes, and reports it as a metric."""

from __future__ import annotations

import os
import sys

from pacegate_bench.channel import ADDRESS_VARIABLE
from pacegate_bench.reporting import write
from pacegate_bench.timing import Timer

DEFAULT_NAME = "throughput"

_totals: dict[str, Total] = {}


class Total:
    """One loop's result.

    Nothing says whether a pass is the loop's last. So a first pass that runs to its end is reported at once, and any
    other when the process exits, in a line that replaces the earlier one.
    """

    def __init__(self, name: str, unit: str) -> None:
        self.timer = Timer(name, 1, None)
        self.unit = unit
        self.peak = 0.0  # MiB of GPU memory
        self.is_silent = False  # another rank reports
        self._reported_steps = 0
        self._output: object = None  # where it was reported
        self._pid = os.getpid()
        self._earlier_error: object = None  # from before the latest pass

    @classmethod
    def named(cls, name: str, unit: str) -> Total:
        if name not in _totals or _totals[name]._is_over():
            _totals[name] = cls(name, unit)
        if _totals[name].unit != unit:
            raise ValueError(f"two loops are named {name}, in {_totals[name].unit} and {unit}; give each its own name")
        _totals[name]._earlier_error = _printed_error()
        return _totals[name]

    def end_pass(self, *, is_whole: bool) -> None:
        if (is_whole and self.timer.passes == 1) or not _has_exit_handlers():
            self.report()

    def report(self) -> None:
        timer = self.timer
        if self.is_silent or timer.steps == self._reported_steps:
            return
        again = {"replaces": True} if self._reported_steps else {}
        self._reported_steps, self._output = timer.steps, sys.stdout
        rate = timer.work / timer.seconds
        write({"name": timer.name, "value": float(rate), "unit": f"{self.unit}/s", "better": "higher", **again})
        if timer.probes and timer.probes.uses_cuda():
            name = "peak_gpu_memory" if timer.name == DEFAULT_NAME else f"{timer.name}_peak_gpu_memory"
            write({"name": name, "value": self.peak, "unit": "MiB", "better": "lower", **again})

    def _is_over(self) -> bool:
        """Whether the name now means a new loop, as when a notebook's cell is run again or the output has moved."""
        has_new_reader = _is_interactive() or self._output is not sys.stdout
        is_by_hand = ADDRESS_VARIABLE not in os.environ
        return self._pid != os.getpid() or (is_by_hand and bool(self._reported_steps) and has_new_reader)


def report_all() -> None:
    """Report what is still due as the process exits, unless it has crashed."""
    for name, total in _totals.items():
        if total._pid == os.getpid() and _printed_error() is total._earlier_error:
            total.report()
            if not total.timer.steps:
                print(f"pacegate_bench: the loop {name} ended before a step was timed", file=sys.stderr)


def _printed_error() -> object:
    """Return the last exception that Python printed. A C extension may print one as it is imported, and carry on."""
    return getattr(sys, "last_value", None)


def _is_interactive() -> bool:
    return hasattr(sys, "ps1")


def _has_exit_handlers() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")  # a forked child exits without them
    return not _is_interactive() and not (multiprocessing and multiprocessing.parent_process())
