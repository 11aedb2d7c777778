"""A process with all its descendants, to freeze, thaw and kill as one."""

import os
import signal
import subprocess
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_VARIABLE = "PACEGATE_PROCESS"
_AT_REST = b"TtZX"
_LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()


class Family:
    """A daemon leaves both its parent and its process group, but keeps the mark in its environment."""

    def __init__(self) -> None:
        self.mark = {_VARIABLE: uuid.uuid4().hex}
        self.root = 0
        self._older = set(psutil.pids())
        self._strays: list[psutil.Process] = []
        self._frozen: set[int] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None

    def find_strays(self) -> None:
        """Reads the environment of every process that is younger than the family."""
        self._strays = []
        for pid in set(psutil.pids()) - self._older - {self.root}:
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).environ().get(_VARIABLE) == self.mark[_VARIABLE]:
                    self._strays.append(process)

    @property
    def is_one_thread(self) -> bool:
        """Ask only while it is frozen."""
        return self._frozen == {self.root} and len(_of_each_thread(self.root, "stat")) == 1

    def freeze(self, patience: float = 10) -> None:
        """Returns once every thread is seen to have stopped. Only then is a process's list of children final."""
        # If this process is killed, nothing else would ever end a frozen one, or free its GPU.
        self._watchdog = self._watchdog or subprocess.Popen(
            ["bash", "-c", f"read -r; kill -KILL -- -{self.root}"], stdin=subprocess.PIPE, start_new_session=True
        )
        deadline = time.monotonic() + patience
        generation = {self.root, *(stray.pid for stray in self._strays if stray.is_running())}
        while generation:
            _signal(generation, signal.SIGSTOP)
            self._frozen |= generation
            # A thread that waits for the disk stops only when that ends, and uses no CPU until then.
            while not all(map(_is_at_rest, generation)) and time.monotonic() < deadline:
                time.sleep(0.00002)
            generation = {child for pid in generation for child in _children(pid)} - self._frozen

    def thaw(self) -> None:
        _signal(self._frozen, signal.SIGCONT)
        self._frozen = set()

    def kill(self) -> None:
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
            self._watchdog = None
        self.find_strays()
        _signal([-self.root, *self._frozen, *(stray.pid for stray in self._strays)], signal.SIGKILL)


def _signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _of_each_thread(pid: int, file: str) -> list[bytes]:
    """Plain system calls, because this runs several times in each turn."""
    contents = []
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with suppress(OSError):
                descriptor = os.open(f"/proc/{pid}/task/{thread}/{file}", os.O_RDONLY)
                try:
                    contents.append(os.read(descriptor, 65536))
                finally:
                    os.close(descriptor)
    except OSError:
        pass  # it has ended
    return contents


def _is_at_rest(pid: int) -> bool:
    return all(status.rpartition(b") ")[2][:1] in _AT_REST for status in _of_each_thread(pid, "stat"))


def _children(pid: int) -> list[int]:
    if _LISTS_CHILDREN:
        return [int(child) for listing in _of_each_thread(pid, "children") for child in listing.split()]
    return [process.pid for process in psutil.process_iter(["ppid"]) if process.info["ppid"] == pid]
