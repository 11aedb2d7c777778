"""Records what may disturb a benchmark: GPU throttling, clock changes and other programs."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic

import psutil
import pynvml

from pacegate_runner.protocol import Conditions
from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.health import foreign_processes_on

# NVML's reasons for lowering the clock. Reaching the power limit is left out, since any busy GPU does.
_THROTTLING = {
    pynvml.nvmlClocksThrottleReasonHwSlowdown: "a hardware slowdown",
    pynvml.nvmlClocksThrottleReasonSwThermalSlowdown: "heat",
    pynvml.nvmlClocksThrottleReasonHwThermalSlowdown: "heat",
    pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown: "the power brake",
}
_SAMPLE_SECONDS = 1.0


class Monitor:
    def __init__(self, gpus: Sequence[Gpu], own_containers: Callable[[], float] = float) -> None:
        """`own_containers` returns the CPU seconds that the job has used in containers, which are not our children."""
        self._foreign_seconds: Callable[[], float] = lambda: _foreign_cpu_seconds() - own_containers()
        self._gpus = gpus
        self._handles = [pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid) for gpu in gpus]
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
                if pynvml.nvmlDeviceGetUtilizationRates(handle).gpu > 50:  # an idle GPU lowers its clock anyway
                    self._clocks.append(pynvml.nvmlDeviceGetClockInfo(handle, pynvml.NVML_CLOCK_SM))

    def look_for_others(self) -> None:
        """Count other programs on the GPUs. Call it between pairs: in a container, NVML's pids cannot identify ours."""
        self._foreign_processes = max(self._foreign_processes, sum(map(foreign_processes_on, self._gpus)))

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
    """Return the machine's busy and stolen CPU time, minus that of this process and its finished children."""
    machine = psutil.cpu_times()
    return float(machine.user + machine.nice + machine.system + machine.steal - sum(os.times()[:4]))
