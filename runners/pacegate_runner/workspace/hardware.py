"""Detects this machine's GPUs, through NVML, and its CPU model."""

import ctypes
import os
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pynvml

from pacegate_runner.protocol import Device
from pacegate_runner.workspace.process import JobProblem


@dataclass(frozen=True)
class Gpu:
    uuid: str
    name: str
    minor: int | None = None  # the N of /dev/nvidiaN, which can differ from NVML's index


_MOUNTED_DRIVER = Path("/usr/local/nvidia")
_LOST = Gpu("", "")  # stands in for a failed GPU, so that the others keep their indexes


def find_gpus(*, is_driver_expected: bool = False) -> tuple[Gpu, ...]:
    """Return the GPUs that CUDA would show a job. NVML stays initialised, for later health checks."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible and "MIG-" in visible:
        raise JobProblem("CUDA_VISIBLE_DEVICES names a MIG device; Pacegate works with whole GPUs only")
    try:
        _start_nvml()
        gpus = [gpu for index in range(pynvml.nvmlDeviceGetCount()) if (gpu := _gpu_at(index))]
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH and visible != "":
            raise JobProblem(
                "NVIDIA's libraries and the loaded driver differ in version, as after an upgrade; "
                "restart the machine, or set CUDA_VISIBLE_DEVICES to nothing to use the CPU"
            ) from None
        if is_driver_expected and visible != "":
            raise JobProblem(f"NVIDIA's driver cannot be used: {error}") from None
        return ()
    return tuple(gpu for gpu in visible_gpus(gpus, visible) if gpu is not _LOST)


def _start_nvml() -> None:
    """Initialise NVML. A driver that is mounted outside the library path, as on GKE, is added to jobs' paths."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        if error.value != pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            raise
        try:
            ctypes.CDLL(str(_MOUNTED_DRIVER / "lib64/libnvidia-ml.so.1"))  # once loaded, it is found by its name
        except OSError:
            raise error from None
        for variable, folder in (("LD_LIBRARY_PATH", "lib64"), ("PATH", "bin")):
            entries = (os.environ.get(variable), str(_MOUNTED_DRIVER / folder))
            os.environ[variable] = os.pathsep.join(filter(None, entries))
        pynvml.nvmlInit()


def _gpu_at(index: int) -> Gpu | None:
    """Return the GPU at an NVML index, or None if this process may not open it; CUDA skips such a GPU too."""
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        return Gpu(pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle), _minor(handle))
    except pynvml.NVMLError as error:
        return None if error.value == pynvml.NVML_ERROR_NO_PERMISSION else _LOST


def _minor(handle: object) -> int | None:
    with suppress(pynvml.NVMLError):
        return int(pynvml.nvmlDeviceGetMinorNumber(handle))
    return None


def visible_gpus(gpus: Sequence[Gpu], visible: str | None) -> tuple[Gpu, ...]:
    """Apply CUDA_VISIBLE_DEVICES as CUDA does: entries are indexes or UUID prefixes, and a bad one ends the list."""
    if visible is None:
        return tuple(gpus)
    chosen = []
    for entry in (part.strip() for part in visible.split(",")):
        named = (gpu for index, gpu in enumerate(gpus) if entry == str(index) or gpu.uuid.startswith(entry or "?"))
        if (gpu := next(named, None)) is None:
            break
        chosen.append(gpu)
    return tuple(dict.fromkeys(chosen))


def device_of(gpus: Sequence[Gpu]) -> Device:
    if gpus:
        return Device(kind="gpu", name=gpus[0].name, count=len(gpus))
    return Device(kind="cpu", name=_processor_name())


@cache
def _processor_name() -> str:
    name = platform.machine()
    with suppress(OSError):
        if model := re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            name = model[1]
    return " ".join(re.sub(r"\((R|TM)\)|@.*", "", name).split())
