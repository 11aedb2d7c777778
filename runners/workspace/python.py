"""Gives one side its own Python environment, layered on the machine's so that torch is not installed again."""

import importlib.util
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from runners.workspace.process import JobProblem

KIT = Path(__file__).parents[1] / "kit"

_DESCRIBE = """
import importlib.util, json, site, sys, sysconfig
sites = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
scripts = [site.getuserbase() + "/bin"] * bool(site.ENABLE_USER_SITE) + [sysconfig.get_path("scripts")]
has = {"has_" + name: importlib.util.find_spec(name) is not None for name in ("pip", "torch")}
print(json.dumps(dict(has, executable=sys.executable, sites=sites, script_folders=scripts)))
"""

_LAYER = Path(__file__).with_name("layer.py")


@dataclass(frozen=True)
class MachinePython:
    executable: str
    sites: list[str]
    script_folders: list[str]
    has_pip: bool
    has_torch: bool

    @classmethod
    def find(cls, chosen: str | None) -> "MachinePython":
        """By default python3 on PATH, or Pacegate's own Python where only that one has torch."""
        executable = shutil.which(chosen or "python3") or chosen or sys.executable
        try:
            found = cls(**json.loads(_python(str(Path(executable).absolute()), "-c", _DESCRIBE).splitlines()[-1]))
        except (IndexError, TypeError, ValueError):
            raise JobProblem(f"{executable} does not answer as Python does") from None
        if chosen is None and not found.has_torch and importlib.util.find_spec("torch"):
            return cls.find(sys.executable)
        return found

    def layer(self, directory: Path, moved: Mapping[str, str]) -> None:
        """`moved` maps folders that the machine imports from to those that this side must use instead."""
        _python(self.executable, "-m", "venv", *["--without-pip"] * self.has_pip, str(directory))
        site = next(directory.glob("lib/*/site-packages"))
        shutil.copy(_LAYER, site / "_pacegate_layer.py")
        arguments = self.sites, str(KIT.parents[1]), dict(moved)
        # Named to sort last, after the .pth files that the side's own editable installs write.
        (site / "~pacegate.pth").write_text(f"import _pacegate_layer; _pacegate_layer.apply(*{arguments!a})\n")
        for folder in self.script_folders:
            for script in Path(folder).glob("*"):
                _adopt(script, directory / "bin")


def _adopt(script: Path, bin_folder: Path) -> None:
    """The machine's `pip` or `pytest` would run in the machine's Python, and never see this side's packages."""
    shim = bin_folder / script.name
    try:
        with script.open("rb") as file:
            opening = file.read(512).splitlines()[:2]
    except OSError:
        return
    if shim.exists() or len(opening) < 2 or not opening[0].startswith(b"#!"):
        return
    if b"python" in opening[0] or opening[1].startswith(b"'''exec'"):  # pip's form for a long interpreter path
        shim.write_text(f'#!/bin/sh\nexec {shlex.join([str(bin_folder / "python"), str(script)])} "$@"\n')
        shim.chmod(0o755)


def _python(executable: str, *arguments: str) -> str:
    try:
        # From the root, so that no module in the current folder is imported.
        return subprocess.run([executable, *arguments], capture_output=True, text=True, check=True, cwd="/").stdout
    except OSError as error:
        raise JobProblem(f"the runner cannot start Python as {executable}: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        raise JobProblem(
            f"the runner's {executable} failed: {(error.stderr or error.stdout).strip()[-300:]}"
        ) from error
