"""Runs one command in bubblewrap or a container, through a plain shell that is the sandbox's init process (PID 1).

The shell reads the command and its variables from stdin, so they appear on no command line and cannot affect bwrap or
the container engine. The job's output goes to stdout. That leaves stderr for those programs' errors and for the two
lines that the shell prints: its name when it is ready, and its name with the exit status when the command ends.
"""

import os
import re
import shlex
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pacegate_runner.workspace.process import JobProblem, Process, RunnerFault, Watchdog
from pacegate_runner.workspace.sandbox_limits import PROCESS_LIMIT

_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_SIGNALLED = 128  # what a shell adds to the number of a signal
_NO_PROGRAM = re.compile(r"/bin/sh\W.*(no such file|not found)", re.I)
_TIMEOUT_SECONDS = 30

# The ulimit is a backstop for the runner's own process limit. Its flag is -u in bash and -p in dash.
_SCRIPT = """{{
  {{ ulimit -u {tasks} || ulimit -p {tasks}; echo 1000 >/proc/self/oom_score_adj; }} 2>/dev/null
  (exec </dev/null 2>&1; cd {directory} || exit; export {variables}; exec {program})
  echo "{name} $?" >&2
}}
"""


def new_init() -> list[str]:
    """Return the command line of an init shell. Its last argument is a unique name."""
    return ["/bin/sh", "-s", f"pacegate-{uuid.uuid4().hex}"]


@dataclass(frozen=True)
class SandboxCommand:
    arguments: Sequence[str]
    directory: Path  # as the job sees it
    environment: Mapping[str, str]
    is_setup: bool = False
    keep: bool = False
    sockets: Mapping[str, Path] = field(default_factory=dict)  # Unix sockets to expose, by the variable for each path
    log: Callable[[str], None] | None = None  # replaces the job's log


@dataclass(frozen=True)
class Launch:
    """The commands that start a sandbox around an init shell, and remove it."""

    init: Sequence[str]
    arguments: Sequence[str]
    environment: Mapping[str, str]
    removal: Sequence[str] = ()  # the command that removes the container
    preparation: Sequence[str] = ()  # a command to run after init has started, before the job's command


class SandboxedProcess(Process):
    _INPUT = _ERRORS = subprocess.PIPE

    def __init__(self, launch: Launch, command: SandboxCommand, watchdog: Watchdog) -> None:
        self._launch, self._name = launch, launch.init[-1]
        self.services = ExitStack()  # helpers outside the sandbox, such as the proxy, that end with the command
        self._answered = threading.Event()
        self._is_ready = False
        self._stderr = ""
        script = _script(self._name, command)
        try:
            super().__init__(
                launch.arguments, Path("/"), launch.environment, watchdog, keep=command.keep, log=command.log
            )
        except JobProblem as problem:
            raise RunnerFault(str(problem)) from problem
        try:
            self._await_init()
            self._prepare()
            self.started = time.perf_counter()
            self._send(script)
        except BaseException:
            self.__exit__(None, None, None)
            raise

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        with self.services:
            super().__exit__(kind, error, trace)

    def _prepare(self) -> None:
        if arguments := self._launch.preparation:
            said: list[str] = []
            with Process(arguments, Path("/"), self._launch.environment, self._watchdog, log=said.append) as process:
                status = process.wait()
            if status:
                errors = " ".join("".join(said).split())[-300:]
                raise RunnerFault(f"the runner could not connect the container to its proxy: {errors}")

    def _await_init(self) -> None:
        self._send(f"echo {self._name} >&2\n")
        while not self._answered.wait(0.1):
            self._watchdog.check()
        if not self._is_ready:
            if self._launch.removal and _NO_PROGRAM.search(self._stderr):
                raise JobProblem("its image has no /bin/sh")
            raise RunnerFault(f"the runner could not start a sandbox: {' '.join(self._stderr.split())}")
        self.tree.find_init(self._launch.init)
        if self.tree.init is None:
            raise RunnerFault("the runner cannot see the sandbox's processes; an engine must run on the same machine")
        self.tree.guard(self._launch.removal)

    def _send(self, text: str) -> None:
        assert self._popen.stdin is not None
        with suppress(BrokenPipeError):
            self._popen.stdin.write(os.fsencode(text))
            self._popen.stdin.flush()

    def _await_status(self) -> int:
        """Read the exit status from init. Waiting for the engine would add the container's removal to the timing."""
        assert self._popen.stderr is not None
        with self._popen.stderr as reports:
            while line := reports.readline(1000).decode(errors="replace"):
                if not (report := re.fullmatch(rf"{self._name}(?: (\d+))?\n", line)):
                    self._stderr = (self._stderr + line)[-500:]
                elif report[1] is None:
                    self._is_ready, self._stderr = True, ""
                    self._answered.set()
                else:
                    self._count_cpu()
                    # `exit 139` and a segfault have the same status, but the shell prints a message only for the crash.
                    return _as_signal(int(report[1])) if self._stderr else int(report[1])
        self._answered.set()
        return _as_signal(self._popen.wait()) or -signal.SIGKILL  # init was killed, and the command with it

    def _count_cpu(self) -> None:
        if self._launch.removal and self.tree.init:
            with suppress(psutil.Error):
                times = self.tree.init.cpu_times()
                self._watchdog.engine_cpu_seconds += times.children_user + times.children_system

    def _end(self) -> None:
        assert self._popen.stdin is not None
        if self.tree.init:
            self.tree.kill()
        with suppress(BrokenPipeError):
            self._popen.stdin.close()  # an init that has not started yet will exit at once
        try:
            is_tidy = self._popen.wait(_TIMEOUT_SECONDS) in (0, _SIGNALLED + signal.SIGKILL)
        except subprocess.TimeoutExpired:
            self._popen.kill()
            is_tidy = False
        if self._launch.removal and not is_tidy:
            with suppress(OSError, subprocess.TimeoutExpired):
                removal, environment = self._launch.removal, self._launch.environment
                subprocess.run(removal, env=environment, capture_output=True, timeout=_TIMEOUT_SECONDS)


def _script(name: str, command: SandboxCommand) -> str:
    environment = command.environment
    if odd := [key for key, value in environment.items() if not _VARIABLE_NAME.fullmatch(key) or "\0" in value]:
        raise JobProblem(f"the variable {odd[0]!r} has a name or a value that a shell cannot take")
    if any("\0" in word for word in command.arguments):
        raise JobProblem("its command has a null byte in it")
    return _SCRIPT.format(
        tasks=2 * PROCESS_LIMIT,
        directory=shlex.quote(str(command.directory)),
        variables=shlex.join(f"{key}={value}" for key, value in environment.items()),
        program=shlex.join(command.arguments),
        name=name,
    )


def usable(environment: Mapping[str, str]) -> dict[str, str]:
    """Drop the variables whose names a shell cannot export, such as bash's exported functions."""
    return {name: value for name, value in environment.items() if _VARIABLE_NAME.fullmatch(name)}


def _as_signal(status: int) -> int:
    return _SIGNALLED - status if _SIGNALLED < status < _SIGNALLED + signal.NSIG else status
