"""Decides which cached folders a job starts with, and whether it may save them.

Only the base branch's code writes to the cache, so a pull request cannot poison later builds.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from pacegate_runner.workspace.cache_store import CacheStore, key
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import has_link, is_folder, remove, walk
from pacegate_runner.workspace.process import JobProblem
from pacegate_runner.workspace.sandbox import Sandbox


class Caches:
    def __init__(self, sandbox: Sandbox, url: str, branch: str) -> None:
        machine, spec = sandbox.machine, sandbox.spec
        spec = spec.model_copy(update={"cache": spec.cache or spec.read_only_cache})
        self._members = [_member(folder) for folder in spec.cache]
        self.cache_store: CacheStore | None = None
        if machine.cache_dir and (sandbox.is_sandbox or spec.trusted):
            self.cache_store = CacheStore(machine.cache_dir, machine.cache_bytes, url, sandbox.watchdog)
        # An advisory job runs the pull request's commands on both sides, so even its base must not write.
        self._may_write = not spec.advisory and not spec.read_only_cache
        secrets = spec.demand.secrets  # none for an untrusted job, so it never shares a key with a job that had some
        if not spec.trusted and machine.package_settings().passwords:
            secrets = ("none of the passwords that trusted jobs get",)  # part of the key: do not reword
        key_parts = branch, spec.name, spec.cache, secrets, machine.device.name, sandbox.identity()
        self._folders = f"{key(key_parts)}.folders" if spec.cache else None

    @property
    def needs_filling(self) -> bool:
        """Whether the cache has no folders for this job yet, and the job may write them."""
        return bool(self.cache_store and self._folders and self._may_write and not self.cache_store.has(self._folders))

    def restore(self, sides: Sequence[Side]) -> None:
        """Restore the cached folders into all the sides, or into none, so that they start equal."""
        copies = [side.folder / "unpacked" for side in sides]
        if self.cache_store and self._folders and self.cache_store.unpack(self._folders, copies):
            for side, copy in zip(sides, copies, strict=True):
                side.watchdog.say(f"The {side.name} starts with the base branch's cache")
                _touch_files(side.checkout)
                _move_what_is_missing(copy, side.folder)
                remove(copy)

    def save(self, side: Side) -> None:
        if self.cache_store and self._folders and self._may_write:
            plain = [member for member in self._members if not has_link(side.folder, member)]
            present = [str(member) for member in plain if os.path.lexists(side.folder / member)]
            self.cache_store.store(self._folders, side.folder, present)


def _member(folder: str) -> PurePath:
    """Return the path of a `cache` entry, relative to a side's folder."""
    part, below = ("home", folder[2:]) if folder.startswith("~/") else ("checkout", folder)
    if PurePath(below).is_absolute() or ".." in PurePath(below).parts:
        raise JobProblem(f"its cache, {folder}, is neither below the checkout nor below ~/")
    return PurePath(part, below)


def _touch_files(checkout: Path) -> None:
    """Make the sources newer than the cache, or make could take the base's build products as up to date."""
    now = time.time()
    for entry in walk(checkout):
        os.utime(entry, (now, now), follow_symlinks=False)


def _move_what_is_missing(source: Path, target: Path) -> None:
    """Merge `source` into `target`, keeping the files that `target` already has. No symlink is followed."""
    for path in list(source.iterdir()):
        place = target / path.name
        with suppress(PermissionError):
            if not os.path.lexists(place):
                path.rename(place)
            elif is_folder(path) and is_folder(place):
                _move_what_is_missing(path, place)
