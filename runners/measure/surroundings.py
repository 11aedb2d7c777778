"""Waits until a benchmark has a sound device to itself, and records what else might disturb it."""

import fcntl
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from time import monotonic

import psutil
import pynvml

from runners.figures import span
from runners.protocol import Conditions
from runners.workspace.hardware import Card
from runners.workspace.health import others_on, sickness
from runners.workspace.process import RunnerFault, Watch

PATIENCE_SECONDS = 30 * 60  # then the job is better off on another runner

# NVML's reasons for lowering the clock. Reaching the power limit is left out, since any busy GPU does.
_THROTTLING = {0x08: "a hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "the power brake"}
_SAMPLE_SECONDS = 1.0


@contextmanager
def alone_on(cards: Sequence[Card], watch: Watch) -> Iterator[None]:
    """Waits for any other runner or `pacegate compare` that measures on the same device, and then for the device."""
    with ExitStack() as stack:
        for name in sorted(card.uuid for card in cards) or ["cpu"]:
            # Not under TMPDIR, which cluster jobs on one machine do not share.
            path = Path(os.environ.get("PACEGATE_LOCK_DIR", "/tmp"), f"pacegate-{name}.lock")
            # Another user's file can be locked, but in /tmp it cannot be opened with O_CREAT.
            descriptor = os.open(path, os.O_RDONLY | (0 if path.exists() else os.O_CREAT), 0o644)
            stack.callback(os.close, descriptor)
            with suppress(PermissionError):
                os.fchmod(descriptor, 0o644)  # whatever the umask, since other users lock it too
            _wait(watch, partial(_lock_or_name_holder, descriptor, name))
        wait_until_fit(cards, watch)
        yield


def wait_until_fit(cards: Sequence[Card], watch: Watch) -> None:
    """For the cards to be sound and idle. Call it while no process of the job is alive."""
    _wait(watch, lambda: next(filter(None, map(_unfit, cards)), None))


def _unfit(card: Card) -> str | None:
    fault = sickness(card)
    if not fault and not os.environ.get("PACEGATE_SHARED_GPU") and others_on(card):
        fault = "is computing for someone else"
    return fault and f"{card.name} ({card.uuid[:12]}), which {fault}"


def _wait(watch: Watch, obstacle: Callable[[], str | None]) -> None:
    deadline = monotonic() + PATIENCE_SECONDS

    def within_patience() -> str | None:
        if (what := obstacle()) and monotonic() > deadline:
            raise RunnerFault(f"it waited {span(PATIENCE_SECONDS)} for {what}")
        return what

    watch.wait_while(within_patience)


def _lock_or_name_holder(descriptor: int, name: str) -> str | None:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return None
    return f"another benchmark on {name}"


class Monitor:
    def __init__(self, cards: Sequence[Card], own_containers: Callable[[], float] = float) -> None:
        """`own_containers` gives the CPU seconds that the job has used outside this process's children."""
        self._foreign_seconds: Callable[[], float] = lambda: _foreign_cpu_seconds() - own_containers()
        self._cards = cards
        self._handles = [pynvml.nvmlDeviceGetHandleByUUID(card.uuid) for card in cards]
        self._clocks: list[int] = []
        self._temperatures: list[int] = []
        self._reasons = 0
        self._foreign_processes = 0
        self._started, self._foreign_at_start = monotonic(), self._foreign_seconds()

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()

        def keep_sampling() -> None:
            while self._handles and not done.wait(_SAMPLE_SECONDS):
                self.sample()

        threading.Thread(target=keep_sampling, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def sample(self) -> None:
        for handle in self._handles:
            with suppress(pynvml.NVMLError):
                self._temperatures.append(pynvml.nvmlDeviceGetTemperature(handle, pynvml.NVML_TEMPERATURE_GPU))
                self._reasons |= pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(handle)
                if pynvml.nvmlDeviceGetUtilizationRates(handle).gpu > 50:  # an idle card lowers its clock by choice
                    self._clocks.append(pynvml.nvmlDeviceGetClockInfo(handle, pynvml.NVML_CLOCK_SM))

    def look_for_others(self) -> None:
        """Between pairs, when none is ours: in a container, NVML's process ids are not the ones that we see."""
        self._foreign_processes = max(self._foreign_processes, sum(map(others_on, self._cards)))

    @property
    def conditions(self) -> Conditions:
        seconds = monotonic() - self._started
        return Conditions(
            clock_mhz=(min(self._clocks), max(self._clocks)) if self._clocks else None,
            celsius=max(self._temperatures, default=None),
            throttling=tuple(sorted({reason for bit, reason in _THROTTLING.items() if self._reasons & bit})),
            foreign_processes=self._foreign_processes,
            foreign_cores=max(0, self._foreign_seconds() - self._foreign_at_start) / max(seconds, 1),
        )


def _foreign_cpu_seconds() -> float:
    """The machine's busy time, with what its host took from it, less this process's and its ended children's."""
    machine = psutil.cpu_times()
    return float(machine.user + machine.nice + machine.system + machine.steal - sum(os.times()[:4]))
