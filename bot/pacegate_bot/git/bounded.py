"""Runs git on untrusted objects, with limits on its memory, CPU time and output."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pacegate_runner.git import GitError, environment

MB = 2**20
MEMORY_LIMIT = 192 * MB
CPU_LIMIT = 300  # seconds
OUTPUT_LIMIT = 16 * MB  # for output that is held in memory

_OUT_OF_MEMORY = re.compile(r"out of memory|cannot allocate memory", re.IGNORECASE)
_STDERR_LIMIT = 4096


class TooLarge(GitError):
    """Git reached a limit, so retrying with the same commits cannot help.

    The message is for the pull request's author: it names the limit and what to do.
    """


@dataclass(frozen=True)
class BoundedGit:
    directory: Path
    config: Mapping[str, str]
    memory_limit: int | None = MEMORY_LIMIT

    @contextmanager
    def stream(self, *arguments: str, given: bytes = b"", also_fine: int = 0) -> Iterator[IO[bytes]]:
        """Yield git's output, which the caller must read to the end. An exception in the caller kills git."""
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
            source.write(given)
            source.seek(0)
            try:
                process = subprocess.Popen(
                    ["/bin/sh", "-c", f'{self._limits()}; exec git "$@"', "git", *arguments],
                    cwd=self.directory,
                    env=environment(self.config),
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                )
            except OSError as error:
                raise GitError(f"git {arguments[0]}: {error}") from error
            with process:
                assert process.stdout is not None
                try:
                    yield process.stdout
                except BaseException:
                    process.kill()
                    raise
            errors.seek(max(errors.seek(0, os.SEEK_END) - _STDERR_LIMIT, 0))
            message = errors.read().decode(errors="replace").strip()
        if process.returncode == -signal.SIGXCPU or _OUT_OF_MEMORY.search(message):
            raise TooLarge("git runs out of memory or time on it. Update the branch, or split it")
        if process.returncode not in (0, also_fine):
            raise GitError(f"git {arguments[0]}: {message[-500:]}")

    def output(self, *arguments: str, given: bytes = b"", also_fine: int = 0, too_much: str = "") -> bytes:
        """Return git's whole output. `too_much` is the error message for an output over the limit."""
        with self.stream(*arguments, given=given, also_fine=also_fine) as stream:
            if len(output := stream.read(OUTPUT_LIMIT + 1)) > OUTPUT_LIMIT:
                raise TooLarge(too_much or f"its files' names take over {OUTPUT_LIMIT // MB} MB. Split it")
        return output

    def _limits(self) -> str:
        """Return shell commands that set the limits. A threaded Python program cannot safely set them itself."""
        memory = f"ulimit -d {self.memory_limit // 1024};" if self.memory_limit else ""
        return f"{{ {memory} ulimit -c 0; ulimit -S -t {CPU_LIMIT}; }} 2>/dev/null"


def records(stream: IO[bytes]) -> Iterator[bytes]:
    """Splits the output of a command that was given `-z`, without holding all of it."""
    rest = b""
    while chunk := stream.read(MB):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from whole
        if len(rest) > OUTPUT_LIMIT:
            raise TooLarge(f"a file's name takes over {OUTPUT_LIMIT // MB} MB")


def fields(output: bytes) -> list[str]:
    """Splits the whole output of a command that was given `-z`."""
    return output.decode(errors="replace").split("\0")[:-1]
