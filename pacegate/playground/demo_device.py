"""Chooses the demo's device: an idle GPU on which the sample benchmark works, or else the CPU."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pacegate.playground import sample_project
from pacegate_runner.formats import native
from pacegate_runner.protocol import Device
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.hardware import Gpu, device_of, find_gpus
from pacegate_runner.workspace.health import foreign_processes_on, gpu_fault
from pacegate_runner.workspace.isolation import Isolation
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import JobProblem, Watchdog, ending
from pacegate_runner.workspace.python import MachinePython

_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Choice:
    gpus: tuple[Gpu, ...]  # one, or none for the CPU
    rate: float  # images a second

    @property
    def device(self) -> Device:
        return device_of(self.gpus)


def choose_device(isolation: Isolation, folder: Path, say: Callable[[str], None], *, tries_gpu: bool) -> Choice:
    """Measure the sample benchmark on a GPU if possible. If one exists but cannot be used, `say` gets the reason."""
    try:
        if tries_gpu and (gpus := _idle_gpu()):
            return _measure(gpus, isolation, folder)
    except JobProblem as problem:
        say(f"The demo uses the CPU instead of a GPU: {problem}")
    return _measure((), isolation, folder)


def _idle_gpu() -> tuple[Gpu, ...]:
    """Return one healthy, idle GPU, or none if the machine has none. The gate would wait for any other."""
    faults = {
        gpu: gpu_fault(gpu) or (foreign_processes_on(gpu) and "is in use by another process") for gpu in find_gpus()
    }
    if faults and all(faults.values()):
        raise JobProblem("; ".join(f"{gpu.name} {fault}" for gpu, fault in faults.items()))
    return tuple(gpu for gpu, fault in faults.items() if not fault)[:1]


def _measure(gpus: tuple[Gpu, ...], isolation: Isolation, folder: Path) -> Choice:
    machine = Machine(MachinePython.find(sys.executable), gpus, isolation=isolation)
    with TemporaryDirectory(dir=folder) as root:
        side = Side("head", Path(root), machine, {}, Watchdog(lambda text: None, _TIMEOUT_SECONDS))
        for name, text in sample_project.sources().items():
            (side.checkout / name).parent.mkdir(exist_ok=True)
            (side.checkout / name).write_text(text)
        with side.start(sample_project.BENCHMARK, keep=True) as process:
            status = process.wait()
    if status:
        last_line = process.output.strip().rpartition("\n")[2]
        raise JobProblem(f"the sample's benchmark {ending(status)} on {machine.device}: {last_line}")
    return Choice(gpus, native.read(process.output)[0].value)
