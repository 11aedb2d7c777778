"""The memory limit and the process limit of a job's sandbox. They also apply to jobs that run without one.

Both are enforced by polling /proc. A limit on address space would break CUDA, which reserves far more than it uses,
and a cgroup needs privileges.
"""

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pacegate_runner.figures import amount
from pacegate_runner.workspace.folders import is_in_memory, size_of
from pacegate_runner.workspace.mounts import SHARED_MEMORY
from pacegate_runner.workspace.process_tree import ProcessTree

T = TypeVar("T")

PROCESS_LIMIT = 16384  # threads count too
_PAUSE_SECONDS = 0.25
_SHARE_OF_TIME = 0.01
_FIELD = re.compile(r"^(\w+):\s+(\d+)", re.MULTILINE)


def memory_limit(of_job: int | None, of_runner: int | None) -> int | None:
    """Return a sandbox's limit in bytes: the lower of the job's `memory` and the runner's --memory."""
    return min(filter(None, (of_job, of_runner)), default=None)


class _Throttled(Generic[T]):
    """Caches a function's result for long enough that calling it takes at most 1% of the time."""

    def __init__(self, find: Callable[[], T], value: T, cost: Callable[[], float] = time.thread_time) -> None:
        """`cost` is the clock that times `find`: by default CPU time, since a busy job could inflate wall time."""
        self._find, self._value, self._cost, self._due = find, value, cost, 0.0

    def __call__(self) -> T:
        if (now := time.monotonic()) >= self._due:
            began = self._cost()
            self._value = self._find()
            self._due = now + max(_PAUSE_SECONDS, (self._cost() - began) / _SHARE_OF_TIME)
        return self._value


class SandboxLimits:
    """Checks one command's usage. Memory is what only swap could free: anonymous and shared pages, and tmpfs files."""

    def __init__(self, tree: ProcessTree, memory_bytes: int | None, folder: Path) -> None:
        self._tree = tree
        self._memory_limit = memory_bytes
        self._statuses = _Throttled[dict[int, dict[str, int]]](self._read_statuses, {})
        self._exact = _Throttled(self._exact_memory, 0)
        counts_files = memory_bytes is not None and is_in_memory(folder)
        self._files = _Throttled(lambda: size_of(folder) if counts_files else 0, 0, cost=time.monotonic)
        self._seen: object = None

    def exceeded(self) -> str | None:
        if (statuses := self._statuses()) is self._seen:
            return None
        self._seen = statuses
        if _total(statuses.values(), "Threads") > PROCESS_LIMIT:
            return f"it had more than the limit of {PROCESS_LIMIT:,} processes and threads"
        if self._memory_limit is None:
            return None
        # A cheap upper bound: it counts a shared page once per process, as with a data loader's workers.
        at_most = _total(statuses.values(), "RssAnon", "RssShmem", "VmSwap") * 1024 + self._shared_files()
        if (available := self._memory_limit - self._files()) < at_most and available < self._exact():
            return f"it used more than its memory limit of {amount(self._memory_limit)}"
        return None

    def _read_statuses(self) -> dict[int, dict[str, int]]:
        return {pid: _fields(pid, "status") for pid in self._tree.members()}

    def _exact_memory(self) -> int:
        own = shared = 0
        for pid, status in self._statuses().items():
            shares = _fields(pid, "smaps_rollup")
            own += shares.get("Pss_Anon", status.get("RssAnon", 0)) + shares.get("SwapPss", status.get("VmSwap", 0))
            shared += shares.get("Pss_Shmem", status.get("RssShmem", 0))
        return own * 1024 + max(shared * 1024, self._shared_files())  # a file that is mapped shows in both

    def _shared_files(self) -> int:
        if self._tree.init:
            with suppress(OSError):
                usage = os.statvfs(f"/proc/{self._tree.init.pid}/root{SHARED_MEMORY}")
                return (usage.f_blocks - usage.f_bfree) * usage.f_frsize
        return 0


def _fields(pid: int, file: str) -> dict[str, int]:
    try:
        text = Path(f"/proc/{pid}/{file}").read_text(errors="replace")
    except OSError:
        return {}
    return {name: int(number) for name, number in _FIELD.findall(text)}


def _total(processes: Iterable[dict[str, int]], *names: str) -> int:
    return sum(fields.get(name, 0) for fields in processes for name in names)
