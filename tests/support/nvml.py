"""A stand-in for NVIDIA's driver. pynvml's names, constants and errors are the real ones."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pynvml

from pacegate_runner.workspace import bubblewrap

H100 = "NVIDIA H100 80GB HBM3"


@dataclass
class FakeGpu:
    """A GPU for `plug_in`. A field is None if the model cannot report it."""

    uuid: str
    name: str = H100
    minor: int | None = None
    is_lost: bool = False
    is_denied: bool = False
    mig_mode: tuple[int, int] | None = (0, 0)  # now, and after the next reset
    compute_mode: int = pynvml.NVML_COMPUTEMODE_DEFAULT
    ecc_errors: int | None = 0
    pages_pending: int | None = None
    remapped_rows: tuple[int, int, int, int] | None = (0, 0, 0, 0)  # correctable, uncorrectable, pending, failed
    slowdown: int = pynvml.nvmlClocksThrottleReasonGpuIdle
    celsius: int = 35
    computing: tuple[int, ...] = ()
    drawing: tuple[int, ...] = ()


def plug_in(gpus, replace=setattr):
    def reachable(gpu):
        if gpu.is_lost:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        if gpu.is_denied:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
        return gpu

    def reading(field):
        def answer(gpu, *_):
            if (value := getattr(reachable(gpu), field, None)) is None:
                raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
            return [SimpleNamespace(pid=pid) for pid in value] if field in ("computing", "drawing") else value

        return answer

    answers = {
        "Count": lambda: len(gpus),
        "HandleByIndex": lambda index: reachable(gpus[index]),
        "HandleByUUID": lambda uuid: reachable(next(gpu for gpu in gpus if gpu.uuid == uuid)),
        "UUID": reading("uuid"),
        "Name": reading("name"),
        "MinorNumber": reading("minor"),
        "MigMode": reading("mig_mode"),
        "ComputeMode": reading("compute_mode"),
        "UtilizationRates": reading("load"),
        "TotalEccErrors": reading("ecc_errors"),
        "RetiredPagesPendingStatus": reading("pages_pending"),
        "RemappedRows": reading("remapped_rows"),
        "CurrentClocksThrottleReasons": reading("slowdown"),
        "Temperature": reading("celsius"),
        "ComputeRunningProcesses": reading("computing"),
        "GraphicsRunningProcesses": reading("drawing"),
    }
    replace(pynvml, "nvmlInit", lambda: None)
    for name, answer in answers.items():
        replace(pynvml, f"nvmlDeviceGet{name}", answer)


def at_start_up(folder):
    """Return a line for sitecustomize.py or a .pth file that gives a launcher's runner two fake GPUs."""
    (folder / "dev").mkdir(parents=True)
    for name in ("nvidiactl", "nvidia-uvm", "nvidia0", "nvidia1"):
        (folder / "dev" / name).touch()
    fit = f"__import__('importlib').import_module('{__name__}').fit_node('{folder / 'dev'}')"
    return f"import sys; 'one-job' in sys.orig_argv and {fit}\n"


def fit_node(devices):
    plug_in([FakeGpu("GPU-a", minor=0), FakeGpu("GPU-b", minor=1)])
    bubblewrap._DEVICES = Path(devices)
