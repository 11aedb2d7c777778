"""Fails a benchmark that imported a copy of the project other than its side's, such as a release from PyPI.

Both sides would then measure the same code, and any regression would pass. Before each run, import_logger.py is
installed in the side's Pythons. Afterwards each import in its log is classified by module_origin.py.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath

from pacegate_runner.workspace import site_hooks
from pacegate_runner.workspace.folders import read_plain, write_plain
from pacegate_runner.workspace.module_origin import ImportedModule
from pacegate_runner.workspace.process import JobProblem
from pacegate_runner.workspace.project import Project
from pacegate_runner.workspace.sandbox import Sandbox

_LOGGER_SOURCE = Path(__file__).with_name("import_logger.py").read_text()
_OWN_FOLDER = PurePath("python/pacegate")  # in the side's folder
_LOG = _OWN_FOLDER / "imports"
_LOGGER = "_pacegate_witness"


@dataclass(frozen=True)
class _Import:
    number: int  # its position in the log
    process: str
    name: str
    module: ImportedModule
    is_direct: bool  # imported by the checkout's code or the command itself, not by an installed package


class ImportCheck:
    """The import check of one side. `watch` and `check` run while it has no process, so they are never timed."""

    def __init__(self, project: Project, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox, self._folder = sandbox, folder.resolve()
        self._python = sandbox.place(self._folder / "python")
        self.search_path = str(self._python / _OWN_FOLDER.name)  # belongs on the benchmark's PYTHONPATH
        self._logger_source = (
            f"{_LOGGER_SOURCE}\n\nwatch({project.import_names!a}, {f'{self.search_path}/{_LOG.name}'!a})\n"
        )
        self._module = cache(lambda name, file: ImportedModule(name, Path(file), project, sandbox, self._folder))
        self._runs = 0

    def watch(self, sites: Iterable[PurePath]) -> None:
        """Install the logger in these site-packages of the side, and clear the log for the next run."""
        self._runs += 1
        if self._runs == 1:
            site_hooks.make_folder(self._folder / _OWN_FOLDER)  # for a Python whose site-packages we cannot write
            self._install(_OWN_FOLDER, "sitecustomize.py", site_hooks.sitecustomize(_LOGGER))
        for site in sites:
            self._install(site, "~pacegate_witness.pth", site_hooks.pth_file(_LOGGER))  # `~` sorts last
        if not write_plain(self._folder, _LOG, b"", mode=0o666):
            raise JobProblem(f"it left no place for {self.search_path}/{_LOG.name}, where its imports are logged")

    def check(self, *, has_succeeded: bool) -> None:
        """Raise JobProblem if the run used another copy. After a failed run, only direct imports count."""
        imports = list(self._logged())
        own = [each for each in imports if each.module.is_own_copy]
        for other in (each for each in imports if not each.module.is_own_copy):
            if _replaces_own_copy(other, own) and (has_succeeded or other.is_direct):
                side = self._folder.name
                raise JobProblem(
                    f"the {side}'s benchmark did not run the {side}'s code: it loaded {other.module}. "
                    "Have setup install the checkout last, as with `pip install .`, into the Python that runs it"
                )

    def _install(self, site: PurePath, starter: str, text: str) -> None:
        if write_plain(self._folder, site / f"{_LOGGER}.py", self._logger_source.encode()):
            write_plain(self._folder, site / starter, text.encode())

    def _logged(self) -> Iterator[_Import]:
        checkout = self._sandbox.place(self._folder / "checkout")
        for number, line in enumerate(os.fsdecode(read_plain(self._folder, _LOG) or b"").split("\0\n")):
            if len(fields := line.split("\0")) == 4 and all(map(str.isidentifier, fields[1].split("."))):
                process, name, file, importer = fields
                is_own_code = Path(importer).is_relative_to(checkout) and "/site-packages/" not in importer
                yield _Import(number, process, name, self._module(name, file), is_own_code or not importer)


def _replaces_own_copy(other: _Import, own: list[_Import]) -> bool:
    """Whether `other` is a copy of the project that was used instead of the side's own.

    A harness may import another copy, provided that the side's is loaded too. But an earlier `python -c`, which finds
    the side's copy in the current folder, does not excuse a later script that falls back on an installed one.
    """
    if not other.module.is_surely_the_project:
        return not own and other.module.may_be_the_project
    same = [each for each in own if each.name == other.name]
    if other.is_direct and other.module.is_installed_for_the_side:
        return not any(each.process == other.process or each.number > other.number for each in same)
    return not same
