"""A process and all its descendants, which are paused, resumed and killed together."""

import os
import shlex
import signal
import subprocess
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

_VARIABLE = "PACEGATE_PROCESS"
_STOPPED_STATES = b"TtZX"
_PAGE = 4096
_LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()


class ProcessTree:
    """Finds, pauses and kills the processes of one command.

    In a sandbox they all descend from its init process, which is not itself a member. Without one, a daemon can leave
    its parent and its process group, so it is recognised by a marker in its environment.
    """

    def __init__(self) -> None:
        self.mark = {_VARIABLE: uuid.uuid4().hex}
        self.root = 0
        self.init: psutil.Process | None = None
        self._other_pids = set(psutil.pids())  # of processes that are known not to be members
        self._daemons: list[psutil.Process] = []
        self._frozen: set[int] = set()
        self._guard: subprocess.Popen[bytes] | None = None

    def find_init(self, command: Sequence[str]) -> None:
        """Find the sandbox's init by its command line. In a container it does not descend from the engine's client."""
        for pid in self._new_pids():
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).cmdline() == list(command):
                    self.init = process

    def find_daemons(self) -> None:
        """Find the daemons that left the tree, by looking for the marker in every process that started since."""
        self._daemons = []
        for pid in () if self.init else self._new_pids():
            with suppress(psutil.Error):
                environment = (process := psutil.Process(pid)).environ()
                if environment.get(_VARIABLE) == self.mark[_VARIABLE]:
                    self._daemons.append(process)
                elif environment:  # it is empty during an exec
                    self._other_pids.add(pid)  # this runs twice for each loop, and a suite has hundreds

    def members(self) -> set[int]:
        """Return the members' pids. The tree is running, so one that is being forked or orphaned may be missed."""
        found, generation = set[int](), self._roots()
        while generation:
            found |= generation
            generation = {child for pid in generation for child in _children(pid)} - found
        return found

    def guard(self, removal: Sequence[str] = ()) -> None:
        """Start a helper that kills the tree and runs `removal` if the runner dies, so that the GPU is freed."""
        if self._guard is None:
            script = f"read -r; kill -KILL -- {self.init.pid if self.init else -self.root}; {shlex.join(removal)}"
            self._guard = subprocess.Popen(
                ["bash", "-c", script], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
            )

    @property
    def is_one_thread(self) -> bool:
        """Whether the tree is a single thread. Valid only while it is frozen."""
        return len(self._frozen) == 1 and len(_of_each_thread(min(self._frozen), "stat")) == 1

    def freeze(self, timeout: float = 10) -> None:
        """Stop the tree one generation at a time. A process's children are known only once all its threads stop."""
        self.guard()
        deadline = time.monotonic() + timeout
        generation = self._roots()
        while generation:
            _signal(generation, signal.SIGSTOP)
            self._frozen |= generation
            # A thread that waits for the disk stops only when that ends, and uses no CPU until then.
            while not all(map(_is_stopped, generation)) and time.monotonic() < deadline:
                time.sleep(0.00002)
            parents = [*generation, self.init.pid] if self.init else generation  # init may have adopted orphans
            generation = {child for pid in parents for child in _children(pid)} - self._frozen

    def thaw(self) -> None:
        _signal(self._frozen, signal.SIGCONT)
        self._frozen = set()

    def kill(self, timeout: float = 60) -> None:
        """Kill all members. In a sandbox, wait until they are gone, so that none changes the files read next."""
        if self.init:
            deadline = time.monotonic() + timeout
            with suppress(psutil.Error):
                self.init.kill()
                while self.init.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.0005)
        else:
            self.find_daemons()
            _signal([-self.root, *self._frozen, *(daemon.pid for daemon in self._daemons)], signal.SIGKILL)
        if self._guard:
            self._guard.kill()
            self._guard.communicate()
            self._guard = None

    def _new_pids(self) -> set[int]:
        pids = set(psutil.pids())
        self._other_pids &= pids  # a pid may be used again
        return pids - self._other_pids - {self.root}

    def _roots(self) -> set[int]:
        if self.init:
            return set(_children(self.init.pid))
        return {self.root, *(daemon.pid for daemon in self._daemons if daemon.is_running())}


def _signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _of_each_thread(pid: int, file: str) -> list[bytes]:
    """Read one /proc file for each thread. It uses raw system calls, because it runs several times in each turn."""
    contents = []
    with suppress(OSError):  # it may have ended
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with suppress(OSError):
                descriptor = os.open(f"/proc/{pid}/task/{thread}/{file}", os.O_RDONLY)
                try:
                    content = block = os.read(descriptor, _PAGE)
                    while len(block) > _PAGE // 2:  # /proc gives a long list page by page
                        content += (block := os.read(descriptor, _PAGE))
                    contents.append(content)
                finally:
                    os.close(descriptor)
    return contents


def _is_stopped(pid: int) -> bool:
    return all(status.rpartition(b") ")[2][:1] in _STOPPED_STATES for status in _of_each_thread(pid, "stat"))


def _children(pid: int) -> list[int]:
    if _LISTS_CHILDREN:
        return [int(child) for listing in _of_each_thread(pid, "children") for child in listing.split()]
    return [process.pid for process in psutil.process_iter(["ppid"]) if process.info["ppid"] == pid]
