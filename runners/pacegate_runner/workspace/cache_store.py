"""The runner's cache on disk: one folder per repository, with its git mirror and archives of jobs' `cache` folders.

An archive is one file, so it is replaced atomically and read without a lock. tar never opens a link or a pipe.
"""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pacegate_runner.workspace.folders import remove, size_of
from pacegate_runner.workspace.mirror import RunnerMirror, locking
from pacegate_runner.workspace.process import JobProblem, Process, RunnerFault, Watchdog

_LAST = "end"  # the last file of each archive; tar does not always notice truncation
_DAY = 24 * 3600
# How long each kind of entry is kept. Only version 0.1.0 wrote `.setup` archives.
_LIFETIMES = {".setup": 0, ".folders": 7 * _DAY, ".git": 30 * _DAY, ".partial": _DAY}


def key(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:32]


class CacheStore:
    def __init__(self, cache_dir: Path, size_limit: int, url: str, watchdog: Watchdog) -> None:
        self._folder = cache_dir.absolute() / f"repository-{key(url)}"
        self._size_limit = size_limit
        self._watchdog = watchdog
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise RunnerFault(f"the runner cannot use {cache_dir} for its caches: {error.strerror}") from error
        self.mirror = RunnerMirror(self._folder / "mirror.git", url, watchdog)
        self._evict()

    def has(self, name: str) -> bool:
        return (self._folder / name).exists()

    def store(self, name: str, folder: Path, members: Sequence[str]) -> None:
        """Archive `members` of a folder. This does not count against the job's time limit, and never fails the job."""
        partial = self._folder / f"{uuid.uuid4().hex}.partial"
        form = "--format=posix", "--sparse"  # build tools compare exact timestamps
        try:
            (folder / _LAST).touch()
            with self._watchdog.separate_time_limit():
                if self._tar(folder, "--create", f"--file={partial}", *form, "--", *members, _LAST):
                    partial.replace(self._folder / name)
        except (JobProblem, OSError) as error:
            self._watchdog.say(f"The cache was not saved: {error}")
        finally:
            partial.unlink(missing_ok=True)
        self._evict()

    def unpack(self, name: str, folders: Sequence[Path]) -> bool:
        """Extract an archive into each of these new folders. Return False if it is missing, or damaged and deleted."""
        try:
            archive = (self._folder / name).open("rb")
        except FileNotFoundError:
            return False
        with archive:  # read by descriptor: another job may replace the file between two extractions
            if all(self._extract(f"/proc/{os.getpid()}/fd/{archive.fileno()}", folder) for folder in folders):
                return True
        (self._folder / name).unlink(missing_ok=True)
        for folder in folders:
            remove(folder)
        return False

    def _extract(self, archive: str, folder: Path) -> bool:
        folder.mkdir()
        extract = "--extract", f"--file={archive}", "--no-same-owner", "--no-same-permissions"
        if is_whole := self._tar(folder, *extract) and (folder / _LAST).exists():
            (folder / _LAST).unlink()
        return is_whole

    def _tar(self, folder: Path, *arguments: str) -> bool:
        with Process(["tar", *arguments], folder, {"PATH": os.environ.get("PATH", os.defpath)}, self._watchdog) as tar:
            return tar.wait() == 0

    def _evict(self) -> None:
        """Delete the expired entries of all repositories, and then the oldest ones until the rest fit the limit."""
        items = []
        for path in self._folder.parent.glob("repository-*/*"):
            with suppress(OSError):  # another job may be evicting too
                if path.suffix in _LIFETIMES:
                    items.append((time.time() - path.stat().st_mtime, path))
        remaining = self._size_limit
        for age, path in sorted(items):
            with suppress(OSError):
                if age > _LIFETIMES[path.suffix]:
                    _discard(path)
                elif path.suffix != ".partial":
                    size = size_of(path) if path.is_dir() else path.stat().st_size
                    if size > remaining:
                        _discard(path)
                    else:
                        remaining -= size


def _discard(path: Path) -> None:
    if not path.is_dir():
        path.unlink()
        return
    with locking(path) as try_to_lock:
        if try_to_lock():
            remove(path)
