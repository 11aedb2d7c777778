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
_AT_REST = b"TtZX"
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
        self.keeper: psutil.Process | None = None
        self._older = set(psutil.pids())
        self._strays: list[psutil.Process] = []
        self._frozen: set[int] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None

    def find_keeper(self, command: Sequence[str]) -> None:
        """Find the sandbox's init by its command line. In a container it does not descend from the engine's client."""
        for pid in self._younger():
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).cmdline() == list(command):
                    self.keeper = process

    def find_strays(self) -> None:
        """Find the daemons that left the tree, by looking for the marker in every process that started since."""
        self._strays = []
        for pid in () if self.keeper else self._younger():
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).environ().get(_VARIABLE) == self.mark[_VARIABLE]:
                    self._strays.append(process)

    def members(self) -> set[int]:
        """Return the members' pids. The tree is running, so one that is being forked or orphaned may be missed."""
        found, generation = set[int](), self._eldest()
        while generation:
            found |= generation
            generation = {child for pid in generation for child in _children(pid)} - found
        return found

    def guard(self, removal: Sequence[str] = ()) -> None:
        """Start a helper that kills the tree and runs `removal` if the runner dies, so that the GPU is freed."""
        if self._watchdog is None:
            script = f"read -r; kill -KILL -- {self.keeper.pid if self.keeper else -self.root}; {shlex.join(removal)}"
            self._watchdog = subprocess.Popen(
                ["bash", "-c", script], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
            )

    @property
    def is_one_thread(self) -> bool:
        """Whether the tree is a single thread. Valid only while it is frozen."""
        return len(self._frozen) == 1 and len(_of_each_thread(min(self._frozen), "stat")) == 1

    def freeze(self, patience: float = 10) -> None:
        """Stop the tree one generation at a time. A process's children are known only once all its threads stop."""
        self.guard()
        deadline = time.monotonic() + patience
        generation = self._eldest()
        while generation:
            _signal(generation, signal.SIGSTOP)
            self._frozen |= generation
            # A thread that waits for the disk stops only when that ends, and uses no CPU until then.
            while not all(map(_is_at_rest, generation)) and time.monotonic() < deadline:
                time.sleep(0.00002)
            parents = [*generation, self.keeper.pid] if self.keeper else generation  # init may have adopted orphans
            generation = {child for pid in parents for child in _children(pid)} - self._frozen

    def thaw(self) -> None:
        _signal(self._frozen, signal.SIGCONT)
        self._frozen = set()

    def kill(self, patience: float = 60) -> None:
        """Kill all members. In a sandbox, wait until they are gone, so that none changes the files read next."""
        if self.keeper:
            deadline = time.monotonic() + patience
            with suppress(psutil.Error):
                self.keeper.kill()
                while self.keeper.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.0005)
        else:
            self.find_strays()
            _signal([-self.root, *self._frozen, *(stray.pid for stray in self._strays)], signal.SIGKILL)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
            self._watchdog = None

    def _younger(self) -> set[int]:
        return set(psutil.pids()) - self._older - {self.root}

    def _eldest(self) -> set[int]:
        if self.keeper:
            return set(_children(self.keeper.pid))
        return {self.root, *(stray.pid for stray in self._strays if stray.is_running())}


def _signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _of_each_thread(pid: int, file: str) -> list[bytes]:
    """Read one /proc file for each thread. It uses raw system calls, because it runs several times in each turn."""
    contents = []
    try:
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
    except OSError:
        pass  # it has ended
    return contents


def _is_at_rest(pid: int) -> bool:
    return all(status.rpartition(b") ")[2][:1] in _AT_REST for status in _of_each_thread(pid, "stat"))


def _children(pid: int) -> list[int]:
    if _LISTS_CHILDREN:
        return [int(child) for listing in _of_each_thread(pid, "children") for child in listing.split()]
    return [process.pid for process in psutil.process_iter(["ppid"]) if process.info["ppid"] == pid]
