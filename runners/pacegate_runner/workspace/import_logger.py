"""An import hook that logs the file from which each of the project's packages is loaded, for import_check.py.

It is copied into every Python that a benchmark may start, so it needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing `typing` here would hide its cost from a benchmark of import time
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType


class _ImportLogger:
    """Delegates each lookup to the other import hooks, and logs the result. It runs only during an import."""

    def __init__(self, names: list[str], log: str) -> None:
        self._names = frozenset(names)
        self._unseen = set(names)
        self._log = log
        self._sought: set[str] = set()  # guards against recursion: another hook may call all hooks too

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        self.note_missed()
        if name.partition(".")[0] not in self._names or name in self._sought:
            return None
        if _file_of(name.rpartition(".")[0]):
            return None  # it is part of a package that has been logged
        self._sought.add(name)
        try:
            for finder in sys.meta_path:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec is not None:
                    if spec.origin and spec.has_location:
                        self._note(name, spec.origin, _importer(sys._getframe(1)))
                    return spec
            return None
        finally:
            self._sought.discard(name)

    def note_missed(self) -> None:
        """Log modules that were imported before this hook was installed, or by a hook ahead of it, as in pytest."""
        for name in self._unseen & sys.modules.keys():
            self._unseen.discard(name)
            file = _file_of(name)
            if isinstance(file, str):
                self._note(name, file, importer=file)

    def _note(self, name: str, file: str, importer: str | None) -> None:
        if importer is None:
            return
        self._unseen.discard(name)
        fields = str(os.getpid()), name, os.path.realpath(file), importer
        try:
            with open(self._log, "ab") as log:  # noqa: PTH123
                log.write(os.fsencode("\0".join(fields) + "\0\n"))
        except OSError:
            pass


def _file_of(name: str) -> object:
    """Return an imported module's `__file__`. A plain attribute access would make a lazy module load."""
    try:
        return object.__getattribute__(sys.modules.get(name), "__file__")
    except AttributeError:
        return None


def _importer(frame: FrameType | None) -> str | None:
    """Return the file that imports the module: "" for `-c` and `-m`, and None for a lookup that loads nothing."""
    loads = False
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _IMPORT_SYSTEM:
        loads = loads or frame.f_code.co_name in ("_find_and_load", "_get_module_details")
        frame = frame.f_back
    if not loads:
        return None
    return os.path.realpath(frame.f_code.co_filename) if frame and frame.f_code.co_filename[:1] != "<" else ""


_IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "runpy")


def watch(names: list[str], log: str) -> None:
    logger = _ImportLogger(names, log)
    sys.meta_path.insert(0, logger)
    logger.note_missed()
