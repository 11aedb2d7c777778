"""The folder in which the runner asks a side's benchmark to observe itself, and in which the kit answers."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath

from pacegate_runner.workspace import site_hooks
from pacegate_runner.workspace.folders import glob, has_link, read_plain, remove, write_plain
from pacegate_runner.workspace.sandbox import Sandbox

_VARIABLE = "PACEGATE_OBSERVE"
_OWN_FOLDER = PurePath("python/pacegate-observed")  # in the side's folder
_HOOK = "_pacegate_sampler"
_HOOK_SOURCE = """import sys
if sys.version_info >= (3, 9):
    sys.path.append({kit!a})  # the command may have set its own PYTHONPATH
    try:
        from pacegate_bench.observing import sampler
        sampler.start()
    finally:
        sys.path.pop()
"""


class ObservationFolder:
    """Use it only while the side has no process. What it reads is the job's, and so untrusted."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox, self._folder = sandbox, folder
        self._inside = str(sandbox.place(folder / "python") / _OWN_FOLDER.name)  # as the job sees it
        self._hook_files: list[PurePath] = []

    def variables(self, search_path: str) -> dict[str, str]:
        """Return the variables to set for a benchmark that has this PYTHONPATH."""
        return {_VARIABLE: self._inside} | ({"PYTHONPATH": f"{self._inside}:{search_path}"} if self._hook_files else {})

    def ask(self, request: Mapping[str, object]) -> None:
        self.clear()
        if not has_link(self._folder, _OWN_FOLDER):
            site_hooks.make_folder(self._folder / _OWN_FOLDER)
            write_plain(self._folder, _OWN_FOLDER / "request.json", json.dumps(request).encode())

    def start_sampler_in_every_python(self) -> None:
        """Install a hook for that, until the folder is cleared."""
        source = _HOOK_SOURCE.format(kit=str(self._sandbox.kit_path(self._folder)))
        files = {_OWN_FOLDER / f"{_HOOK}.py": source, _OWN_FOLDER / "sitecustomize.py": site_hooks.sitecustomize(_HOOK)}
        for site in glob(self._folder, "python/lib/py*/site-packages"):
            below = site.relative_to(self._folder)
            files |= {below / f"{_HOOK}.py": source, below / "~pacegate_sampler.pth": site_hooks.pth_file(_HOOK)}
        self._hook_files = [path for path, text in files.items() if write_plain(self._folder, path, text.encode())]

    def names(self, pattern: str) -> list[str]:
        return [path.name for path in glob(self._folder, f"{_OWN_FOLDER}/{pattern}")]

    def read(self, name: str, limit: int) -> bytes:
        return read_plain(self._folder, _OWN_FOLDER / PurePath(name).name, limit) or b""

    def clear(self) -> None:
        for path in self._hook_files:
            with suppress(OSError):
                if not has_link(self._folder, path):
                    (self._folder / path).unlink()
        self._hook_files = []
        if not has_link(self._folder, _OWN_FOLDER.parent) and glob(self._folder, str(_OWN_FOLDER)):
            remove(self._folder / _OWN_FOLDER)
