"""A real Podman with private storage, and images that are built from this machine's programs."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.tools import require

BARE, WITH_PYTHON, EMPTY = "localhost/bare", "localhost/with-python", "localhost/empty"

_TOOLS = ("cat", "env", "grep", "head", "setsid", "stat", "tail")
_LIST_LIBRARY = """
import concurrent.futures.thread
import __future__, ctypes, dataclasses, importlib.util, json, pathlib, shlex, socket, sys, sysconfig, typing, venv
import encodings.ascii, threading
sysconfig.get_paths()
for module in list(sys.modules.values()):
    print(getattr(module, "__file__", None) or sys.executable, getattr(module, "__cached__", None) or "/-", sep="\\n")
"""


@contextmanager
def own_podman():
    """Set up the storage and images, and yield the environment variables that make Podman use them."""
    require(shutil.which("podman"), "Podman")
    with TemporaryDirectory(dir="/tmp") as name:  # Podman refuses a long path
        variables = _configure(Path(name))

        def podman(*arguments):
            return subprocess.run(["podman", *arguments], env=os.environ | variables, capture_output=True, text=True)

        programs = _with_libraries([Path("/bin/sh"), *(Path(shutil.which(tool)) for tool in _TOOLS)])
        python = Path(shutil.which("python3", path="/usr/bin") or sys._base_executable)
        path = f"ENV PATH={python.parent}:/usr/bin:/bin"
        images = {BARE: programs, WITH_PYTHON: programs | _python(python), EMPTY: {Path(shutil.which("cat"))}}
        try:
            for image, files in images.items():
                with tarfile.open(archive := f"{name}/image.tar", "w", dereference=True) as tar:
                    for file in sorted(files):
                        tar.add(file)
                podman("import", f"--change={path}", "--change=ENV FROM_IMAGE=yes", archive, image)
            attempt = podman("run", "--rm", "--pull=never", "--network=none", BARE, "/bin/sh", "-c", ":")
            require(attempt.returncode == 0, f"a Podman that can run containers ({attempt.stderr.strip()})")
            yield variables
        finally:
            podman("rmi", "--all", "--force")
            if os.geteuid():
                podman("unshare", "rm", "-rf", f"{name}/storage")
                podman("system", "migrate")  # ends the process that holds its user namespace


def _configure(folder):
    runtime = 'runtime = "runc"' if shutil.which("runc") else ""  # crun refuses a mix of both versions of cgroups
    files = {
        "CONTAINERS_STORAGE_CONF": f"""[storage]
            driver = "overlay"
            graphroot = "{folder}/storage"
            rootless_storage_path = "{folder}/storage"
            runroot = "{folder}/run"
            options.overlay.skip_mount_home = "true"
        """,
        "CONTAINERS_CONF": f"""containers.default_ulimits = []
            network.network_config_dir = "{folder}/network"
            [engine]
            tmp_dir = "{folder}/tmp"
            events_logger = "none"
            cgroup_manager = "cgroupfs"
            {runtime}
        """,
    }
    for variable, text in files.items():
        (folder / variable).write_text(text)
    return {variable: str(folder / variable) for variable in files}


def _python(executable):
    """List Python's files, with only the modules that the runner and tests import, since Podman imports slowly."""
    listing = subprocess.run([executable, "-I", "-c", _LIST_LIBRARY], capture_output=True, text=True, check=True)
    files = {path for path in map(Path, listing.stdout.splitlines()) if path.exists()}
    programs = [executable, Path(shutil.which("bash")), *(path for path in files if path.suffix == ".so")]
    return files | _with_libraries(programs) | set(Path("/usr/lib/locale").glob("C.*/LC_*"))


def _with_libraries(programs):
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return {*programs, *map(Path, re.findall(r"(/\S+) \(0x", listing))}
