"""A module that shortens the start and the exit of a benchmark's Pythons, as start_up.py asks through variables.

It is copied to where every such Python imports it, so it needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys

TYPE_CHECKING = False  # importing `typing` here would hide its cost from a benchmark of import time
if TYPE_CHECKING:
    from typing import Any


def keep_bytecode(folder: str, own_folders: tuple[str, ...], *, even_if_read_only: bool) -> None:
    """Write the bytecode of modules outside the side's `own_folders` to `folder`, and look for it there first.

    PYTHONPYCACHEPREFIX would not do, since it makes Python ignore the bytecode that is already installed.
    """
    loader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
    read, write = loader.get_data, loader.set_data

    def is_bytecode(path: object) -> bool:
        return isinstance(path, str) and path.startswith("/") and path.endswith(".pyc")

    def get_data(self: object, path: str) -> object:
        try:
            return read(self, folder + path if is_bytecode(path) else path)
        except OSError:
            return read(self, path)

    def set_data(self: object, path: str, data: bytes, **options: int) -> None:
        is_writable = os.access(path.rpartition("/__pycache__/")[0], os.W_OK)
        if not is_bytecode(path) or (is_writable and path.startswith(own_folders)):
            write(self, path, data, **options)
        elif is_writable or even_if_read_only:
            write(self, folder + path, data, **options)

    loader.get_data, loader.set_data = get_data, set_data


def skip_last_collections() -> None:
    """Hide all objects from the garbage collections at exit, which take a second once torch is imported.

    Those collections also finalize objects in reference cycles. So they still run if a file is open for writing, or if
    an object has a `__del__` that is not a library's.
    """
    objects = gc.get_objects()
    try:
        kinds = set(map(type, objects))
    except TypeError:  # a metaclass has made its classes unhashable
        return
    files = {kind for kind in kinds if io.IOBase.__base__ in kind.__mro__}  # the C class that all files derive from
    if not any(map(_has_own_finalizer, kinds)) and not any(_is_output(each) for each in objects if type(each) in files):
        gc.freeze()


def _has_own_finalizer(kind: type) -> bool:
    finalizer = next((vars(base)["__del__"] for base in kind.__mro__ if "__del__" in vars(base)), None)
    source = getattr(getattr(finalizer, "__code__", None), "co_filename", None)
    libraries = (os.path.dirname(os.__file__), "<frozen ")  # noqa: PTH120
    return source is not None and not source.startswith(libraries) and "-packages/" not in source


def _is_output(file: Any) -> bool:
    try:
        return bool(file.writable() and file.fileno() > 2)
    except Exception:  # it is closed, or has no descriptor
        return False


def install(folder: str, own_folders: tuple[str, ...]) -> None:
    timed = os.environ.get("PACEGATE_TIMED")
    if not getattr(sys, "pycache_prefix", None):
        keep_bytecode(folder, own_folders, even_if_read_only=timed != "start-up")
    if timed == "loops":
        atexit.register(skip_last_collections)  # the first to be registered runs last
