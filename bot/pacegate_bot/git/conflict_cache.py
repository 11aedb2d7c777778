"""Caches merge conflicts, so that a sweep need not merge every open pull request after each push to its base.

A result stays valid while the base's new commits change nothing near the pull request's files. It only tells a sweep
which pull requests to reconcile; a reconcile always does the real merge.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from threading import Lock

from pacegate_bot.git.caching import memoised, size_of, sized_cache
from pacegate_bot.git.mirror import Mirror
from pacegate_bot.model.facts import Pull, Repository

Paths = tuple[str, ...]

_PULLS_REMEMBERED = 20_000
_FOLDERS_LIMIT = 8_000_000  # characters


@dataclass(frozen=True)
class MergeCheck:
    """The result of merging a pull request with its base."""

    paths: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    merge_bases: tuple[str, ...] = ()


def _folders(paths: Iterable[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}


class _BaseMove:
    """What a base branch's new commits have changed."""

    def __init__(self, mirror: Mirror, old: str, new: str) -> None:
        mirror.fetch(old, new)
        self._is_forward = mirror.merge_bases(old, new) == [old]
        self._changed = set(mirror.changed_paths(old, new))
        self._changed_folders = _folders(self._changed)
        self._emptied_folders = self._changed_folders - mirror.folders(new)
        self._added_to = _folders(mirror.changed_paths(old, new, only_added=True))

    def size(self) -> int:
        return size_of((*self._changed, *self._changed_folders, *self._added_to))

    def may_touch(self, check: MergeCheck, emptied_by_it: Callable[[], set[str]]) -> bool:
        """Whether the move may change the result: by path, by a file replacing a folder, or by a renamed folder."""
        paths, folders = {*check.paths, *check.conflicts}, _folders(check.paths)
        return (
            not self._is_forward
            or any(path in self._changed or path in self._changed_folders for path in paths)
            or any(folder in self._changed or folder in self._emptied_folders for folder in folders)
            or (not folders.isdisjoint(self._added_to) and not self._added_to.isdisjoint(emptied_by_it()))
        )


def _size_of_known(known: tuple[str, MergeCheck]) -> int:
    return size_of((*known[1].paths, *known[1].conflicts))


class ConflictCache:
    def __init__(self, mirror_of: Callable[[Repository], Mirror]) -> None:
        self._lock = Lock()
        self._mirror_of = mirror_of
        self._known = sized_cache(_PULLS_REMEMBERED, _size_of_known)
        self._move = memoised(self._read_move, 64, _BaseMove.size)
        self._emptied = memoised(self._read_emptied, _PULLS_REMEMBERED, lambda found: sum(map(size_of, found)))

    def _read_move(self, repository: Repository, old: str, new: str) -> _BaseMove:
        return _BaseMove(self._mirror_of(repository), old, new)

    def _read_emptied(self, repository: Repository, sha: str, paths: Paths) -> tuple[Paths, set[str]]:
        """Return `paths`, so that the cache counts its key's size, and the folders that these changes removed."""
        return paths, _folders(paths) - self._mirror_of(repository).folders(sha)

    def note(self, repository: Repository, pull: Pull, check: MergeCheck) -> None:
        if sum(len(path) * path.count("/") for path in check.paths) > _FOLDERS_LIMIT:
            return  # too costly to look up: a deep path has many folders, each nearly as long as the path
        with self._lock:
            self._known[repository.id, pull.head_sha] = pull.base_sha, check

    def recall(self, repository: Repository, pull: Pull) -> MergeCheck | None:
        """Return the cached result, or None if there is none or the base has since changed near its files."""
        with self._lock:
            known = self._known.get((repository.id, pull.head_sha))
        if known is None:
            return None
        base_sha, check = known
        if base_sha != pull.base_sha:
            move = self._move(repository, base_sha, pull.base_sha)
            if move.may_touch(check, lambda: self._emptied(repository, pull.head_sha, check.paths)[1]):
                return None
            self.note(repository, pull, check)
        return check
