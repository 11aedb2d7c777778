"""A real, temporary PostgreSQL server on a private Unix socket."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.tools import require

_USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root


@contextmanager
def postgres_server():
    """Start a server, and yield the folder of its socket."""
    require(_initdb(), "PostgreSQL's server programs")
    with tempfile.TemporaryDirectory(prefix="pacegate-pg-") as folder:
        if _USER:
            shutil.chown(folder, _USER)
        _run(folder, "initdb", "--username=pacegate", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C")
        start(folder)
        try:
            yield folder
        finally:
            if Path(folder, "data/postmaster.pid").exists():
                crash(folder)


def start(folder):
    options = f"-k {folder} -c listen_addresses= -c fsync=off"
    _run(folder, "pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)


def crash(folder):
    """Stop the server without a checkpoint, so that the next start recovers from the log."""
    _run(folder, "pg_ctl", "stop", "--wait", "--mode=immediate")


def client(program, *arguments):
    """Runs one of PostgreSQL's client programs, of the server's version."""
    subprocess.run([Path(_initdb()).resolve().with_name(program), *arguments], check=True)


def _initdb():
    return shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


def _run(folder, program, *arguments):
    command = [Path(_initdb()).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
    subprocess.run(command, user=_USER, cwd=folder, check=True, stdout=subprocess.DEVNULL)
