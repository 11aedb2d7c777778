"""What the trainers' callbacks share: a loop that is moved on by a trainer's hooks, not by a `for`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from pacegate_bench.batches import Work
from pacegate_bench.passes import Options, Pass
from pacegate_bench.totals import DEFAULT_NAME


class LoopCallback:
    """Times a trainer's optimizer steps. A step runs from the end of the one before, so it includes loading its data.

    An instance also derives from the callback class of each trainer in `_BASES` that the script has imported.
    """

    _BASES: ClassVar[dict[str, str]]  # class names, by module

    def __new__(cls, *_: Any, **__: Any) -> Any:
        bases = [getattr(sys.modules[module], name) for module, name in cls._BASES.items() if module in sys.modules]
        if not bases:
            raise ImportError(f"import {' or '.join(cls._BASES)} before creating this callback")
        return object.__new__(type(cls.__name__, (cls, *bases), {"__module__": cls.__module__}))

    def __reduce__(self) -> tuple[Any, ...]:
        return LoopCallback.__new__, (type(self).__bases__[0],), {**self.__dict__, "_pass": None}

    def __init__(
        self,
        name: str = DEFAULT_NAME,
        *,
        work: Work = None,
        unit: str = "samples",
        sync: Callable[[], object] | None = None,
        warmup: int = 5,
        seconds: float = 3,
        count: int | None = None,
        workers: int | None = None,
    ) -> None:
        self._options = Options(name, 0, unit, sync, warmup, seconds, count, workers)
        self._work = work
        self._pass: Pass | None = None
        self._has_started = self._is_running = False

    def _begin(self, workers: int | None) -> None:
        """Prepare for a run of the trainer, whose loader declares this many workers."""
        self._end()
        is_given = self._options.workers is not None
        self._pass = Pass(self._options if is_given else replace(self._options, workers=workers))
        self._has_started = False

    def _resume(self) -> None:
        if self._pass and not self._is_running:
            self._is_running = True
            if self._has_started:
                self._pass.timer.resume()
            else:
                self._has_started = True
                next(self._pass.steps)

    def _pause(self) -> None:
        if self._pass and self._is_running:
            self._is_running = False
            self._pass.timer.pause()

    def _add_batch(self, work: float, *, ends_step: bool) -> bool:
        """Count a batch's work. Return whether the loop wants more."""
        if self._pass and self._is_running:
            self._pass.timer.step.work += work
            if ends_step and next(self._pass.steps, None) is None:
                self._pass.require_whole()
                self._end()
        return self._pass is not None

    def _end(self) -> None:
        self._pause()
        if self._pass:
            self._pass.steps.close()
            self._pass.total.report()
        self._pass = None
