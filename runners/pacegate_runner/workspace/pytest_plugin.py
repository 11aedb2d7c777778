"""Makes any pytest that a benchmark's command starts load the kit's plugin, which has its benchmarks take turns.

The plugin is the entry point of a distribution in a folder of its own. A pytest that cannot see the folder runs as it
always did, whereas a name in PYTEST_PLUGINS that it could not import would stop it. The folder is on PYTHONPATH, and
in a .pth file of each of the side's Pythons, since tox and `PYTHONPATH=src pytest` drop that variable. For the same
reason the runner's address is in a file.
"""

from collections.abc import Iterable
from pathlib import Path, PurePath

from pacegate_runner.workspace import site_hooks
from pacegate_runner.workspace.folders import has_link, write_plain
from pacegate_runner.workspace.sandbox import Sandbox

_OWN_FOLDER = PurePath("python/pacegate-pytest")  # in the side's folder
_DISTRIBUTION = _OWN_FOLDER / "pacegate_pytest-1.dist-info"
_ADDRESS = _OWN_FOLDER / "address"

# Any Python can import this. The kit is imported late, so that a project's own copy comes first, as it would anyway.
_ENTRY_POINT = """import os, sys

def pytest_collection_finish(session):
    if sys.version_info < (3, 9) or not {"pytest_benchmark", "pytest_codspeed"} & set(sys.modules):
        return
    try:
        with open(os.path.join(os.path.dirname(__file__), "address"), encoding="utf-8") as file:
            address = file.read()
        if not address:
            return
        from pacegate_bench.pytest.plugin import register
    except (ImportError, OSError):
        return
    register(session, address)
"""
_FILES = {
    _OWN_FOLDER / "_pacegate_pytest.py": _ENTRY_POINT,
    _DISTRIBUTION / "METADATA": "Metadata-Version: 2.1\nName: pacegate-pytest\nVersion: 1\n",
    _DISTRIBUTION / "entry_points.txt": "[pytest11]\npacegate = _pacegate_pytest\n",
}


class PytestPlugin:
    """The plugin's files in one side's folder."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox, self._folder = sandbox, folder
        self.search_path = str(sandbox.place(folder / "python") / _OWN_FOLDER.name)  # belongs on PYTHONPATH
        self.is_on = False
        self._is_written = False

    def prepare(self, sites: Iterable[PurePath], socket: Path | None) -> None:
        """Add the plugin and the kit to these site-packages, and name the next process's socket, if it has one."""
        if not self._is_written:
            self._write()
        for site in sites:
            paths = f"{self.search_path}\n{self._sandbox.kit_path(self._folder)}\n"
            write_plain(self._folder, site / "~pacegate_pytest.pth", paths.encode())
        address = str(self._sandbox.place_socket(socket)) if socket and self.is_on else ""
        write_plain(self._folder, _ADDRESS, address.encode())

    def _write(self) -> None:
        for folder in (_OWN_FOLDER, _DISTRIBUTION):
            if not has_link(self._folder, folder):
                site_hooks.make_folder(self._folder / folder)
        for path, text in _FILES.items():
            write_plain(self._folder, path, text.encode())
        self._is_written = True
