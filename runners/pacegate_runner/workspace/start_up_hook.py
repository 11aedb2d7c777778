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

_GENERATOR: Any = type(each for each in "")
# The finalizers of these packages only release what the process's end releases too.
_NEED_NO_FINALIZING = (
    *("builtins", "_io", "_socket", "_asyncio", "asyncio", "concurrent", "multiprocessing", "subprocess", "tempfile"),
    *("torch", "triton", "jax", "numpy", "transformers", "torchmetrics", "tqdm", "filelock", "pacegate_bench"),
)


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

    Those collections also finalize objects in reference cycles, which include a script's global variables. So they
    still run if any finalizer may have something left to write.
    """
    objects = gc.get_objects()
    try:
        kinds = set(map(type, objects))
    except TypeError:  # a metaclass has made its classes unhashable
        return
    files = {kind for kind in kinds if io.IOBase.__base__ in kind.__mro__}  # the C class that all files derive from
    packages = {base.__module__ for kind in kinds for base in kind.__mro__ if "__del__" in vars(base)}
    for each in objects:
        if type(each) in files and _is_output(each):
            return
        if type(each) is _GENERATOR and each.gi_frame:  # it may be inside a `try` or a `with`
            packages.add(each.gi_frame.f_globals.get("__name__"))
    if all(str(name).partition(".")[0] in _NEED_NO_FINALIZING for name in packages) and not _writes_a_file():
        gc.freeze()


def _is_output(file: Any) -> bool:
    """Whether a file object is open for writing, and is not part of a stream that Python flushes by itself."""
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        buffer = getattr(stream, "buffer", None)
        if any(file is part for part in (stream, buffer, getattr(buffer, "raw", None))):
            return False
    try:
        return bool(file.writable() and file.fileno() >= 0)
    except Exception:  # it is closed, or has no descriptor
        return False


def _writes_a_file() -> bool:
    """Whether a regular file is open for writing, which also finds one that a native library opened."""
    try:
        with os.scandir("/proc/self/fd") as links:
            written = [link.path for link in links if int(link.name) > 2 and os.lstat(link).st_mode & 0o200]
        return any(map(os.path.isfile, map(os.readlink, written)))
    except OSError:
        return True


def install(folder: str, own_folders: tuple[str, ...]) -> None:
    timed = os.environ.get("PACEGATE_TIMED")
    if not getattr(sys, "pycache_prefix", None):
        keep_bytecode(folder, own_folders, even_if_read_only=timed != "start-up")
    if timed == "loops":
        atexit.register(skip_last_collections)  # the first to be registered runs last
