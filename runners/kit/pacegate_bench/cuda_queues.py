"""Waits for the CUDA work that a process has queued, with CuPy or any other library, by asking the driver.

CuPy cannot tell which GPUs it has used, and selecting one to find out would create a context on it. The driver can:
CuPy, JAX and whatever else builds on CUDA's runtime share one primary context for each GPU.
"""

from __future__ import annotations

import os
from ctypes import CDLL, byref, c_char_p, c_int, c_void_p

_LIBRARY = "libcuda.so.1"


class CudaQueues:
    """All streams of the GPUs on which this process has a primary context."""

    def __init__(self, driver: CDLL) -> None:
        self._driver = driver

    @classmethod
    def find(cls) -> CudaQueues | None:
        """Return the process's CUDA queues, or None unless it has already loaded the CUDA driver."""
        try:
            return cls(CDLL(_LIBRARY, mode=os.RTLD_NOLOAD))
        except (OSError, AttributeError):
            return None

    def are_in_use(self) -> bool:
        return bool(self._active_devices())

    def wait(self) -> None:
        for device in self._active_devices():
            context = c_void_p()
            self._call("cuDevicePrimaryCtxRetain", byref(context), device)
            self._call("cuCtxPushCurrent_v2", context)
            try:
                self._call("cuCtxSynchronize")
            finally:
                self._driver.cuCtxPopCurrent_v2(byref(context))
                self._driver.cuDevicePrimaryCtxRelease_v2(device)

    def _active_devices(self) -> list[int]:
        found = []
        count, device, flags, is_active = (c_int() for _ in range(4))
        if self._driver.cuDeviceGetCount(byref(count)):  # loaded, but nothing has initialised it
            return []
        for ordinal in range(count.value):
            self._call("cuDeviceGet", byref(device), ordinal)
            self._call("cuDevicePrimaryCtxGetState", device, byref(flags), byref(is_active))
            if is_active.value:
                found.append(device.value)
        return found

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._driver, function)(*arguments):
            name = c_char_p()
            self._driver.cuGetErrorName(status, byref(name))
            raise RuntimeError(f"waiting for the GPU, {function} gave {name.value.decode() if name.value else status}")
