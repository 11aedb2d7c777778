"""What a job may take from the caches and leave in them. Only the base's code ever writes."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from pacegate_runner.workspace.cache_store import CacheStore, key
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import has_link, is_folder, remove, walk
from pacegate_runner.workspace.process import JobProblem
from pacegate_runner.workspace.sandbox import NoSandbox


class Caches:
    def __init__(self, sandbox: NoSandbox, url: str, branch: str) -> None:
        machine, spec = sandbox.machine, sandbox.spec
        spec = spec.model_copy(update={"cache": spec.cache or spec.read_only_cache})
        self._members = [_member(folder) for folder in spec.cache]
        self.cache_store: CacheStore | None = None
        if machine.cache_dir and (sandbox.is_sandbox or spec.trusted):
            self.cache_store = CacheStore(machine.cache_dir, machine.cache_bytes, url, sandbox.watchdog)
        self._may_write = not spec.advisory  # whose commands are the pull request's, on both sides
        secrets = spec.demand.secrets  # a stranger's job has none, so it never gets the key of one that had
        if not spec.trusted and machine.package_settings().passwords:
            secrets = ("none of the passwords that trusted jobs get",)
        kin = branch, spec.name, spec.cache, secrets, machine.device.name, sandbox.identity()
        self._folders = f"{key(kin)}.folders" if spec.cache else None
        self._may_write &= not spec.read_only_cache

    @property
    def lack_folders(self) -> bool:
        """And this job could supply them."""
        return bool(self.cache_store and self._folders and self._may_write and not self.cache_store.has(self._folders))

    def lend_folders(self, sides: Sequence[Side]) -> None:
        """Starts all the sides with the same folders, or none of them."""
        copies = [side.folder / "unpacked" for side in sides]
        if self.cache_store and self._folders and self.cache_store.unpack(self._folders, copies):
            for side, copy in zip(sides, copies, strict=True):
                side.watchdog.say(f"The {side.name} starts with the base branch's cache")
                _touch_files(side.checkout)
                _move_what_is_missing(copy, side.folder)
                remove(copy)

    def keep_folders(self, side: Side) -> None:
        if self.cache_store and self._folders and self._may_write:
            plain = [member for member in self._members if not has_link(side.folder, member)]
            present = [str(member) for member in plain if os.path.lexists(side.folder / member)]
            self.cache_store.store(self._folders, side.folder, present)


def _member(folder: str) -> PurePath:
    """Where a cached folder is in a side's own."""
    part, below = ("home", folder[2:]) if folder.startswith("~/") else ("checkout", folder)
    if PurePath(below).is_absolute() or ".." in PurePath(below).parts:
        raise JobProblem(f"its cache, {folder}, is neither below the checkout nor below ~/")
    return PurePath(part, below)


def _touch_files(checkout: Path) -> None:
    """The cache may have been built since the checkout was made, and make would take the base's build as up to date."""
    now = time.time()
    for entry in walk(checkout):
        os.utime(entry, (now, now), follow_symlinks=False)


def _move_what_is_missing(source: Path, target: Path) -> None:
    """What the side has already stays, and no link of either's is followed."""
    for path in list(source.iterdir()):
        place = target / path.name
        with suppress(PermissionError):
            if not os.path.lexists(place):
                path.rename(place)
            elif is_folder(path) and is_folder(place):
                _move_what_is_missing(path, place)
