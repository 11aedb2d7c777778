"""Waits for the work that a process has queued with JAX, and lets two such processes share a GPU."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_MEMORY_SETTINGS = (_PREALLOCATE, "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION")


def allocate_on_demand() -> None:
    """Stop JAX from preallocating 75% of a GPU, unless the user has configured its memory."""
    if not any(name in os.environ for name in _MEMORY_SETTINGS):
        os.environ[_PREALLOCATE] = "false"


class JaxQueues:
    """The computations and transfers on every device that JAX has used.

    JAX has no call that waits for a device, and a result that the benchmark dropped is computed all the same. The
    computations that span the same devices run in order, so this queues a trivial one, the marker, and waits for that.
    """

    def __init__(self, jax: Any, bridge: Any) -> None:
        self._jax = jax
        self._bridge = bridge
        self._markers: dict[frozenset[Any], Callable[[], Any]] = {}

    @classmethod
    def find(cls) -> JaxQueues | None:
        """Return the process's JAX queues, or None unless it has imported JAX."""
        jax, bridge = sys.modules.get("jax"), sys.modules.get("jax._src.xla_bridge")
        return cls(jax, bridge) if jax and bridge else None

    def are_in_use(self) -> bool:
        return bool(self._backends())

    def wait(self) -> None:
        # Collect everything before any waiting, so that the devices keep working meanwhile.
        backends = self._backends()
        programs = [program for backend in backends for program in backend.live_executables()]
        groups = {frozenset(program.local_devices()) for program in programs} - {frozenset()}
        arrays = [array for backend in backends for array in backend.live_arrays()]
        unfinished = [array for array in arrays if not array.is_deleted() and not array.is_ready()]
        with self._jax.disable_jit(False):
            markers = [self._marker(devices)() for devices in groups]
        for array in [*unfinished, *markers]:
            array.block_until_ready()
        self._jax.effects_barrier()

    def _backends(self) -> list[Any]:
        """Return the backends that are already running. JAX's public functions would initialise them."""
        return list(self._bridge.backends().values()) if self._bridge.backends_are_initialized() else []

    def _marker(self, devices: frozenset[Any]) -> Callable[[], Any]:
        if devices not in self._markers:
            # Compile in a fresh thread, outside the loop's mesh, transfer guard and other thread-local contexts.
            with ThreadPoolExecutor(1) as pool:
                self._markers[devices] = pool.submit(self._compile_marker, devices).result()
        return self._markers[devices]

    def _compile_marker(self, devices: frozenset[Any]) -> Callable[[], Any]:
        jax, sharding = self._jax, self._jax.sharding
        mesh = sharding.Mesh(sorted(devices, key=lambda device: device.id), ("devices",))
        with jax.disable_jit(False), jax.transfer_guard("allow"):
            number = jax.device_put(0, sharding.NamedSharding(mesh, sharding.PartitionSpec()))
            return partial(jax.jit(lambda value: value + 1).lower(number).compile(), number)
