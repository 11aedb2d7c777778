"""The runner's bare mirror of a repository, kept between jobs so that each fetches only new commits."""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pacegate_runner.workspace.folders import remove
from pacegate_runner.workspace.process import Watchdog

Git = Callable[..., int]  # runs git in a folder, and returns its exit status

FETCH = ("fetch", "--quiet", "--no-recurse-submodules", "--no-write-fetch-head")
FETCH_LOCALLY = ("-c", "protocol.file.allow=always", *FETCH, "--tags")


class RunnerMirror:
    def __init__(self, folder: Path, url: str, watchdog: Watchdog) -> None:
        self._folder, self._url, self._watchdog = folder, url, watchdog

    def fetch_into(self, checkout: Path, commits: Sequence[str], git: Git) -> bool:
        """Update the mirror, and copy only these commits and the tags into the checkout. Return whether that worked."""
        with locking(self._folder) as try_to_lock:
            self._watchdog.wait_while(lambda: None if try_to_lock() else "another job's fetch of this repository")
            if self._folder.exists() and any(
                self._fetch_through(self._folder, checkout, commits, git) for _ in range(2)
            ):
                os.utime(self._folder)
                return True
            # The mirror is missing or damaged, or the network is down. Replace it only once a new one has worked.
            fresh = self._folder.with_suffix(".partial")
            remove(fresh)
            git(self._folder.parent, "init", "--quiet", "--bare", "--template=", str(fresh))
            if not any(self._fetch_through(fresh, checkout, commits, git) for _ in range(2)):
                remove(fresh)
                return False
            remove(self._folder)
            fresh.rename(self._folder)
            return True

    def _fetch_through(self, mirror: Path, checkout: Path, commits: Sequence[str], git: Git) -> bool:
        # Refs tell the server which commits we have. Naming them by two hex digits bounds their number.
        kept = (f"+{commit}:refs/recent/{place}/{commit[:2]}" for place, commit in enumerate(commits))
        inside = mirror.parent, f"--git-dir={mirror}"
        if git(*inside, *FETCH, "--prune", self._url, "+refs/tags/*:refs/tags/*", *kept):
            return False
        git(*inside, "gc", "--auto", "--quiet")
        return git(checkout, *FETCH_LOCALLY, str(mirror), *commits) == 0


@contextmanager
def locking(mirror: Path) -> Iterator[Callable[[], bool]]:
    """Yield a function that tries to lock the mirror without blocking. The lock lasts until the block ends."""
    with mirror.with_suffix(".lock").open("a") as lock:

        def try_to_lock() -> bool:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

        yield try_to_lock
