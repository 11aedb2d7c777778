"""What commits contain: policy and changed files, from git mirrors, cached by commit."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from bot.git.mirror import Mirror, TreeFile
from bot.github.client import GitHub
from bot.model.facts import Pull, Repository
from bot.rules.policy import Change, Policy, is_policy_file, read_policy
from bot.settings.config import CONFIG_PATHS
from bot.settings.document import SIZE_LIMIT


@dataclass(frozen=True)
class _PolicyFiles:
    """Equal for commits with the same files, so a base branch that moves is not parsed again."""

    files: tuple[TreeFile, ...]
    sha: str = field(compare=False)


class Contents:
    def __init__(self, github: GitHub, directory: Path) -> None:
        self._github = github
        self._directory = directory
        self._policy_files = lru_cache(256)(self._list_policy_files)
        self._policy_of = lru_cache(64)(self._read_policy)
        self._change = lru_cache(1024)(self._read_change)

    def policy(self, repository: Repository, sha: str | None) -> Policy:
        return self._policy_of(repository, self._policy_files(repository, sha)) if sha else read_policy({})

    def policy_key(self, repository: Repository, sha: str | None) -> str:
        """The same for any two commits that have the same policy."""
        files = self._policy_files(repository, sha).files if sha else ()
        return hashlib.sha256(repr([(file.path, file.blob, file.is_symlink) for file in files]).encode()).hexdigest()

    def change(self, repository: Repository, pull: Pull) -> Change:
        return self._change(repository, pull.base_sha, pull.head_sha)

    def _mirror(self, repository: Repository) -> Mirror:
        directory = self._directory / f"{repository.id}.git"
        return Mirror(directory, repository.clone_url, lambda: self._github.credentials.token(repository))

    def _list_policy_files(self, repository: Repository, sha: str) -> _PolicyFiles:
        mirror = self._mirror(repository)
        mirror.fetch(sha)
        return _PolicyFiles(mirror.files(sha, is_policy_file), sha)

    def _read_policy(self, repository: Repository, found: _PolicyFiles) -> Policy:
        mirror = self._mirror(repository)
        mirror.fetch(found.sha)
        # A linked OWNERS file grants nothing. A linked config reads as its target's name, and so is reported.
        readable = [file for file in found.files if not file.is_symlink or file.path in CONFIG_PATHS]
        return read_policy(mirror.read(readable, SIZE_LIMIT))

    def _read_change(self, repository: Repository, base_sha: str, head_sha: str) -> Change:
        mirror = self._mirror(repository)
        mirror.fetch(base_sha, head_sha)
        starts = mirror.merge_bases(base_sha, head_sha)
        # With several merge bases, a change against any of them counts, so none can be hidden behind one.
        paths = tuple(sorted({path for start in starts for path in mirror.changed_paths(start, head_sha)}))
        change = Change(paths, patch=mirror.patch_identity(starts[0], head_sha))
        if not any(path in CONFIG_PATHS for path in paths):
            return change
        return replace(change, proposed=self.policy(repository, head_sha), replaced=self.policy(repository, starts[0]))
