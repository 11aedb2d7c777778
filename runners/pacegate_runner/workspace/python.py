"""The machine's Python. Each side's virtual environment is layered on it, so that torch is not installed again."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path

from pacegate_runner.workspace.process import JobProblem

KIT = Path(str(files("pacegate_bench")))  # the folder of pacegate_bench, which every job can import

_SITE_HOOK = Path(__file__).with_name("venv_site_hook.py").read_text()
_BUILDER = Path(__file__).with_name("venv_builder.py").read_text()
# The parts of a prefix that Python needs. The rest may be a home folder, a project, or a pip.conf with a password.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "ssl", "compiler_compat", "nvvm", "targets")


@dataclass(frozen=True)
class MachinePython:
    executable: str
    prefixes: list[str]
    sites: list[str]
    script_folders: list[str]
    has_pip: bool
    has_torch: bool

    @classmethod
    def find(cls, chosen: str | None) -> "MachinePython":
        """Describe the chosen Python. The default is python3 on PATH, or Pacegate's own if only that one has torch."""
        executable = shutil.which(chosen or "python3") or chosen or sys.executable
        try:
            found = cls(**json.loads(_python(str(Path(executable).absolute()), "-c", _BUILDER).splitlines()[-1]))
        except (IndexError, TypeError, ValueError):
            raise JobProblem(f"{executable} does not behave like Python") from None
        if chosen is None and not found.has_torch and importlib.util.find_spec("torch"):
            return cls.find(sys.executable)
        return found

    def paths(self) -> list[Path]:
        """Return the paths that a sandbox must mount for this Python to run."""
        found = [Path(folder) for folder in (*self.sites, *self.script_folders)]
        for prefix in map(Path, self.prefixes):
            found += [*(prefix / part for part in _PARTS), *prefix.glob("*-conda-linux-*")]
            if prefix not in (Path.home(), Path.home() / ".local"):  # their `share` may hold the user's passwords
                found.append(prefix / "share")
        step = Path(self.executable)
        while step.is_symlink():
            found.append(step.parent if step.parent.name == "bin" else step)
            step = Path(os.path.normpath(step.parent / step.readlink()))
        return [*found, step]

    def fingerprint(self) -> list[object]:
        """Return a value that changes when a package is installed or removed."""
        return [self.executable, *(path.stat().st_mtime for path in map(Path, self.sites) if path.exists())]


def venv_arguments(directory: Path, python: MachinePython | None, moved: Mapping[str, str]) -> list[str]:
    """Return the arguments that make a Python create a side's environment, on top of `python` or else of itself.

    `moved` maps folders on the machine's import path to the folders that this side must import from instead.
    """
    options = {"python": python and asdict(python), "moved": moved}
    return ["-s", "-c", _BUILDER, str(directory), _SITE_HOOK, json.dumps(options)]


def _python(executable: str, *arguments: str) -> str:
    try:
        # Run from /, so that no module in the current folder is imported.
        return subprocess.run([executable, *arguments], capture_output=True, text=True, check=True, cwd="/").stdout
    except OSError as error:
        raise JobProblem(f"the runner cannot start Python as {executable}: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        output = (error.stderr or error.stdout).strip()[-300:]
        raise JobProblem(f"the runner's {executable} failed: {output}") from error
