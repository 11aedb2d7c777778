"""Allocates a machine's healthy GPUs to jobs."""

from collections.abc import Callable, Collection, Sequence

import structlog

from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.health import foreign_processes_on, gpu_fault

_HEALTH_CHECK_SECONDS = 5

log = structlog.get_logger()


class GpuPool:
    """The machine's GPUs of one model, in bus order. A job never gets GPUs of two models."""

    def __init__(self, gpus: Sequence[Gpu], clock: Callable[[], float]) -> None:
        self.gpus = tuple(gpus)
        self._clock = clock
        self._checked: dict[Gpu, float] = {}
        self._faults: dict[Gpu, str | None] = {}

    @classmethod
    def by_model(cls, gpus: Sequence[Gpu], clock: Callable[[], float]) -> list["GpuPool"]:
        """Return one pool per GPU model. A machine without GPUs gets one empty pool."""
        models = dict.fromkeys(gpu.name for gpu in gpus) or {"": None}
        return [cls([gpu for gpu in gpus if gpu.name == model], clock) for model in models]

    def healthy(self, busy: Collection[Gpu]) -> list[Gpu]:
        """Return the healthy GPUs. Busy ones are not checked, since a job's own load may be what heats them."""
        return [gpu for gpu in self.gpus if gpu in busy or not self._is_faulty(gpu)]

    def choose(self, count: int, idle: Sequence[Gpu]) -> tuple[Gpu, ...]:
        """Choose adjacent idle GPUs, avoiding those that other programs are using if enough remain."""
        quiet = [gpu for gpu in idle if not foreign_processes_on(gpu)]
        places = [self.gpus.index(gpu) for gpu in (quiet if len(quiet) >= count else idle)]
        rows = (places[start : start + count] for start in range(len(places) - count + 1))
        return tuple(self.gpus[place] for place in min(rows, key=lambda row: _cost(row, places))) if count else ()

    def _is_faulty(self, gpu: Gpu) -> bool:
        now = self._clock()
        if gpu not in self._checked or now - self._checked[gpu] >= _HEALTH_CHECK_SECONDS:
            if (found := gpu_fault(gpu)) != self._faults.get(gpu):
                log.warning(f"{gpu.uuid} {found}, and is not offered" if found else f"{gpu.uuid} is healthy again")
            self._checked[gpu], self._faults[gpu] = now, found
        return self._faults[gpu] is not None


def _cost(row: Sequence[int], idle: Sequence[int]) -> list[int]:
    """Rank a choice of GPUs, which share switches and CPUs in groups of 2, 4 and 8. The smallest group that holds the
    row is best. On a tie, the row with the fewest idle neighbours wins, which keeps large groups free."""
    level = (row[0] ^ row[-1]).bit_length()
    around = range(level + 1, max(idle).bit_length() + 1)
    return [level, *(sum(place >> wider == row[0] >> wider for place in idle) for wider in around)]
