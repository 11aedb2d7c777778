"""A script that describes the Python that runs it, or creates a side's virtual environment on top of that Python.

It runs in the machine's Python or an image's, which may be old, so it imports nothing from Pacegate.
"""

from __future__ import annotations

import importlib.util
import json
import re
import shlex
import shutil
import site
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Any

_ASV_SHIM = """#!/bin/sh
case "$*" in *existing* | *same*) PACEGATE_HARNESS_PACKAGES={packages} exec {python} -m asv "$@";; esac
exec {script} "$@"
"""


def describe() -> dict[str, Any]:
    has_user_site = bool(site.ENABLE_USER_SITE)
    return {
        "executable": sys.executable,
        "prefixes": sorted({sys.prefix, sys.base_prefix}),
        "sites": [site.getusersitepackages()] * has_user_site + site.getsitepackages(),
        "script_folders": [site.getuserbase() + "/bin"] * has_user_site + [sysconfig.get_path("scripts")],
        "has_pip": _has("pip"),
        "has_torch": _has("torch"),
    }


def make(directory: Path, site_hook: str, options: dict[str, Any]) -> None:
    """Create the environment in `directory`. `site_hook` is the source of venv_site_hook.py."""
    import venv

    python = options["python"] or describe()
    venv.create(str(directory), symlinks=True, with_pip=not python["has_pip"] and _has("ensurepip"))
    packages = next(directory.glob("lib/*/site-packages"))
    (packages / "_pacegate_layer.py").write_text(site_hook)
    arguments = python["sites"], options["moved"]
    # Named to sort last, after the .pth files that the side's own editable installs write.
    (packages / "~pacegate.pth").write_text(f"import _pacegate_layer; _pacegate_layer.apply(*{arguments!a})\n")
    for folder in python["script_folders"]:
        for script in Path(folder).glob("*"):
            _wrap_script(script, directory / "bin")
    _wrap_asv(directory / "bin")


def _has(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def _wrap_script(script: Path, bin_folder: Path) -> None:
    """Wrap one of the machine's scripts, such as `pip` or `pytest`, so that it runs in this side's Python."""
    shim = bin_folder / script.name
    try:
        with script.open("rb") as file:
            opening = file.read(512).splitlines()[:2]
    except OSError:
        return
    if shim.exists() or len(opening) < 2 or not opening[0].startswith(b"#!"):
        return
    if b"python" in opening[0] or opening[1].startswith(b"'''exec'"):  # pip's form for a long interpreter path
        shim.write_text(f'#!/bin/sh\nexec {shlex.quote(str(bin_folder / "python"))} {shlex.quote(str(script))} "$@"\n')
        shim.chmod(0o755)


def _wrap_asv(bin_folder: Path) -> None:
    """Wrap an asv that has its own Python, as from pipx, so that its `existing` environment is this side's."""
    shim, script = bin_folder / "asv", shutil.which("asv")
    if script and not shim.exists() and (packages := _packages_of_asv(Path(script).resolve())):
        words = {"packages": packages, "python": str(bin_folder / "python"), "script": script}
        shim.write_text(_ASV_SHIM.format(**{name: shlex.quote(word) for name, word in words.items()}))
        shim.chmod(0o755)


def _packages_of_asv(script: Path) -> str | None:
    """Find asv's site-packages by asking the Python in its shebang, or else the one beside it, as with pyenv."""
    question = "import importlib.util as u; print(u.find_spec('asv').submodule_search_locations[0])"
    with suppress(OSError, subprocess.CalledProcessError):
        with script.open(errors="replace") as file:
            named = re.match(r"#! *(/\S*python[^/\s]*)", file.readline(512))
        python = named[1] if named else str(script.with_name("python3"))
        answer = subprocess.run([python, "-c", question], capture_output=True, text=True, check=True)
        return str(Path(answer.stdout.strip()).parent)
    return None


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(json.dumps(describe()))
    else:
        make(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]))
