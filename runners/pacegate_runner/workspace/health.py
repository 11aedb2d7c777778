"""Asks NVML whether a GPU is healthy, and whether other processes are using it."""

from collections.abc import Callable, Iterator
from typing import Any

import pynvml

from pacegate_runner.workspace.hardware import Gpu

_LOST = (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_RESET_REQUIRED)
_COOL_CELSIUS = 60  # some laptops report a thermal slowdown whenever they are idle


def gpu_fault(gpu: Gpu) -> str | None:
    """Return what is wrong with the GPU, worded to follow "which", or None if it is healthy."""
    try:
        return next(_faults(pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid)), None)
    except pynvml.NVMLError as error:
        is_gone = error.value in (*_LOST, pynvml.NVML_ERROR_NOT_FOUND, pynvml.NVML_ERROR_UNKNOWN)
        return "has fallen off the bus or needs a reset" if is_gone else None


def foreign_processes_on(gpu: Gpu) -> int:
    """Count the compute processes on the GPU. One that also does graphics belongs to a desktop, and is ignored."""
    try:
        handle = pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid)
        computing = _query(pynvml.nvmlDeviceGetComputeRunningProcesses, handle) or ()
        drawing = _query(pynvml.nvmlDeviceGetGraphicsRunningProcesses, handle) or ()
    except pynvml.NVMLError:
        return 0
    return sum(all(process.pid != other.pid for other in drawing) for process in computing)


def _faults(handle: object) -> Iterator[str]:
    in_mig_mode, _ = _query(pynvml.nvmlDeviceGetMigMode, handle) or (False, False)
    if in_mig_mode:  # a job would get one slice, whose speed would be reported as the whole GPU's
        yield "is split into MIG slices"
    if _query(pynvml.nvmlDeviceGetComputeMode, handle) == pynvml.NVML_COMPUTEMODE_PROHIBITED:
        yield "is set to refuse all computing"
    uncorrected = pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC  # since its last reset
    if _query(pynvml.nvmlDeviceGetTotalEccErrors, handle, *uncorrected):
        yield "has uncorrected ECC errors"
    if _query(pynvml.nvmlDeviceGetRetiredPagesPendingStatus, handle):
        yield "has memory pages to retire"
    *_, is_pending, has_failed = _query(pynvml.nvmlDeviceGetRemappedRows, handle) or (False, False)
    if is_pending or has_failed:
        yield "could not remap faulty memory rows" if has_failed else "has memory rows to remap"
    reasons = _query(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons, handle) or 0
    if reasons & pynvml.nvmlClocksThrottleReasonHwThermalSlowdown or (
        reasons & pynvml.nvmlClocksThrottleReasonSwThermalSlowdown
        and (_query(pynvml.nvmlDeviceGetTemperature, handle, pynvml.NVML_TEMPERATURE_GPU) or 0) > _COOL_CELSIUS
    ):
        yield "is slowed by heat"
    if reasons & (pynvml.nvmlClocksThrottleReasonHwSlowdown | pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown):
        yield "is in a hardware slowdown"


def _query(function: Callable[..., Any], *arguments: object) -> Any:
    """Call an NVML function. Return None if this GPU, driver or user does not support it."""
    try:
        return function(*arguments)
    except pynvml.NVMLError as error:
        if error.value in _LOST:
            raise
        return None
