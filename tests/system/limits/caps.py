"""Runs a piece of a test in a child process that the kernel ends if it takes too much CPU time or memory.

The caps are several times what the work needs on a slow machine. They tell linear from quadratic, not fast from slow.
"""

import math
import multiprocessing
import resource

import psutil
from typer.testing import CliRunner

from pacegate.cli import app

MB = 2**20


def cap(process, seconds, megabytes):
    """Allows it that much more than it has used so far."""
    cpu = math.ceil(sum(process.cpu_times()[:2])) + seconds
    process.rlimit(resource.RLIMIT_CPU, (cpu, cpu))
    process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + megabytes * MB,) * 2)
    process.rlimit(resource.RLIMIT_CORE, (0, 0))


def capped(work, *, seconds=20, megabytes=300):
    forking = multiprocessing.get_context("fork")
    receiver, sender = forking.Pipe(duplex=False)

    def run():
        cap(psutil.Process(), seconds, megabytes)
        sender.send(work())

    child = forking.Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        raise AssertionError(f"it crashed, or needed more than {seconds} s of CPU or {megabytes} MB") from None
    finally:
        child.join()


def command(*arguments, **caps):
    """The exit status and the output of `pacegate ARGUMENTS`."""

    def run():
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        return done.exit_code, done.output

    return capped(run, **caps)
