"""What one side's benchmark processes keep for each other, so that the later ones start sooner."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path, PurePath

from pacegate_runner.workspace import compiler_caches, site_hooks
from pacegate_runner.workspace.compiler_caches import CompilerCaches
from pacegate_runner.workspace.folders import has_link, remove, write_plain
from pacegate_runner.workspace.sandbox import PARTS, Sandbox

_HOOK_SOURCE = Path(__file__).with_name("start_up_hook.py").read_text()
_HOOK = "_pacegate_start_up"
_OWN_FOLDER = PurePath("python/pacegate-start-up")  # in the side's folder
_BYTECODE = _OWN_FOLDER / "bytecode"


class Timed(StrEnum):
    """What a benchmark's metrics time, which decides what may be shortened. start_up_hook.py reads the values."""

    UNKNOWN = "unknown"  # no pair has finished, so each process starts as the first did
    START_UP = "start-up"  # some metric is start-up or compile time
    LOOPS = "loops"  # only `pacegate_bench.steps` loops
    OTHER = "other"


class StartUp:
    """Prepares a side for each benchmark process. Nothing that it keeps leaves the side's folder."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox, self._folder = sandbox, folder
        self._home = sandbox.place(folder / "home")
        self._python = sandbox.place(folder / "python")
        self.search_path = str(self._python / _OWN_FOLDER.name)  # belongs on the benchmark's PYTHONPATH
        self.timed = Timed.UNKNOWN
        self._last_timed = Timed.UNKNOWN  # as it was for the previous process
        self._caches: CompilerCaches | None = None

    def unshared(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Return the machine's variables for any command of a benchmark job. The job's own then override them."""
        return compiler_caches.unshared(inherited, self._home)

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Return the same for the benchmark itself."""
        variables = self.unshared(inherited) | {"PACEGATE_TIMED": self.timed.value}
        if self.timed is not Timed.START_UP:
            variables.pop("PYTHONDONTWRITEBYTECODE", None)
        # On a GPU, XLA autotunes as it compiles, and a cached program would repeat its choices.
        if self.timed in (Timed.UNKNOWN, Timed.LOOPS) and not self._sandbox.machine.gpus:
            variables["JAX_COMPILATION_CACHE_DIR"] = str(self._home / compiler_caches.JAX_FOLDER)
        return variables

    def prepare(self) -> None:
        """Delete what the next process must not find. Call it while the side has no process."""
        if self._caches is None:
            self._caches = CompilerCaches(self._folder)
            self._install_hook()
        elif self.timed in (Timed.UNKNOWN, Timed.START_UP):
            self._caches.reset()
            if self._last_timed is not Timed.START_UP and not has_link(self._folder, _BYTECODE):
                remove(self._folder / _BYTECODE)
        self._caches.forget_choices()
        self._last_timed = self.timed

    def _install_hook(self) -> None:
        own_folders = tuple(f"{self._sandbox.place(self._folder / part)}/" for part in PARTS)
        call = f"install({f'{self.search_path}/{_BYTECODE.name}'!a}, {own_folders!a})"
        site_hooks.make_folder(self._folder / _OWN_FOLDER)
        if write_plain(self._folder, _OWN_FOLDER / f"{_HOOK}.py", f"{_HOOK_SOURCE}\n\n{call}\n".encode()):
            write_plain(self._folder, _OWN_FOLDER / "sitecustomize.py", site_hooks.sitecustomize(_HOOK).encode())
