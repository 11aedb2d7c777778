"""Records the values that the head must compute as the base does."""

from __future__ import annotations

import math
import os

from pacegate_bench.position import position

PATH_VARIABLE = "PACEGATE_CHECKS"

_finished: set[tuple[str | None, str]] = set()  # the loops and names whose timed steps have begun


def check(name: str, value: object, *, rtol: float | None = None, atol: float | None = None, gate: bool = True) -> None:
    """Have the gate compare `value` between the base and the head. Run by hand, it does nothing.

    `value` is a number, an array or tensor, text, or a nest of those. In a loop it is recorded in the first steps of
    the warm-up, and a call in a timed step returns at once. `rtol` and `atol` replace the default allowance, which
    comes from the dtype and from how much the base varies. With `gate=False` a difference is shown but cannot fail.
    """
    if position.is_timed and (position.loop, name) in _finished:
        return
    if not isinstance(name, str) or not name:
        raise TypeError(f"a check's name comes first, and must be text, not {type(name).__name__}")
    if not all(each is None or 0 <= each < math.inf for each in (rtol, atol)):
        raise ValueError(f"rtol and atol must be finite and at least 0, not {rtol} and {atol}")
    if position.is_timed:
        _finished.add((position.loop, name))
    elif (position.loop, name) in _finished:
        return
    if prefix := os.environ.get(PATH_VARIABLE):
        from pacegate_bench.checks.recorder import recorder

        rtol, atol = (None if each is None else float(each) for each in (rtol, atol))
        recorder.record(prefix, name, value, {"rtol": rtol, "atol": atol, "gate": bool(gate)})
