"""Copied into the Pythons that a benchmark may start, where it logs from which files the project is imported.

It runs only while a module is being looked up, and needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing `typing` here would hide its cost from a benchmark of import time
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType


class _Witness:
    """An import hook that finds what the hooks after it find."""

    def __init__(self, names: list[str], log: str) -> None:
        self._names = frozenset(names)
        self._unseen = set(names)
        self._log = log
        self._sought: set[str] = set()  # another hook may ask all hooks in its turn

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
        """Logs what was imported before this hook was there, or by one before it, as pytest's plugins are."""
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
    """Of a module that is imported. A plain attribute access would make a lazy module load."""
    try:
        return object.__getattribute__(sys.modules.get(name), "__file__")
    except AttributeError:
        return None


def _importer(frame: FrameType | None) -> str | None:
    """The file that asks for the module. Empty for `-c` and `-m`, and None if it only asks whether there is one."""
    loads = False
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _IMPORT_SYSTEM:
        loads = loads or frame.f_code.co_name in ("_find_and_load", "_get_module_details")
        frame = frame.f_back
    if not loads:
        return None
    return os.path.realpath(frame.f_code.co_filename) if frame and frame.f_code.co_filename[:1] != "<" else ""


_IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "runpy")


def watch(names: list[str], log: str) -> None:
    witness = _Witness(names, log)
    sys.meta_path.insert(0, witness)
    witness.note_missed()
