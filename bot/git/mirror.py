"""A bare copy of one repository. It holds nothing that GitHub lacks, so it may be deleted at any time."""

import fcntl
import hashlib
import io
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bot.model.commits import Commit, Signature
from runners.git import Git, GitError, authorisation

KEPT_COMMITS = 1500

_SYMLINK = "120000"


class PushRefused(GitError):
    def __init__(self, output: str, reason: str) -> None:
        super().__init__(output)
        self.reason = reason


@dataclass(frozen=True)
class TreeFile:
    path: str
    blob: str
    is_symlink: bool


def require_recent_git() -> None:
    version = Git(Path("/"))("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (2, 38):
        raise GitError(f"Pacegate needs git 2.38 or newer, to merge without a checkout; this is {version}")


class Mirror:
    def __init__(self, directory: Path, url: str, token: Callable[[], str]) -> None:
        self._directory = directory
        self._url = url
        self._token = token
        self._git = Git(directory, {"safe.bareRepository": "all", "gc.packRefs": "false"})

    def fetch(self, *shas: str) -> None:
        if all(map(self._renew, shas)):  # the usual case, which needs no process
            return
        self._directory.mkdir(parents=True, exist_ok=True)
        with self._directory.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                self._fetch([sha for sha in dict.fromkeys(shas) if not self._renew(sha)])
            except GitError:
                # A git that was killed leaves its locks, which would fail every later try as well.
                for left in (*self._directory.glob("*.lock"), *self._directory.glob("refs/seen/*.lock")):
                    left.unlink(missing_ok=True)
                raise

    def _renew(self, sha: str) -> bool:
        """Whether it is here. A ref is written only after all its objects, and its file's time tells its last use."""
        now = time.time_ns()  # the file system's own clock ticks too coarsely to order two uses
        try:
            os.utime(self._directory / _ref(sha), ns=(now, now))
        except FileNotFoundError:
            return False
        return True

    def _fetch(self, shas: Sequence[str]) -> None:
        if not (self._directory / "objects").exists():
            self._git("init", "--bare", "--quiet", "--template=")
        if shas:
            wanted = (f"+{sha}:{_ref(sha)}" for sha in shas)
            self._authorised()("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", self._url, *wanted)
            self._forget_unused()
            self._git("gc", "--auto", "--quiet")

    def _forget_unused(self) -> None:
        """Each fetch reads every ref, and keeps all that they lead to."""
        refs = list((self._directory / "refs/seen").iterdir())
        if len(refs) > 2 * KEPT_COMMITS:
            for ref in sorted(refs, key=lambda each: each.stat().st_mtime_ns)[:-KEPT_COMMITS]:
                ref.unlink()

    def push(self, sha: str, branch: str, *, force: bool) -> None:
        """Without force it only moves the branch forward, which no other push can race."""
        try:
            self._authorised()("push", "--quiet", "--", self._url, f"{'+' * force}{sha}:refs/heads/{branch}")
        except GitError as error:
            if refusal := re.search(r"rejected\] .*?\((.*)\)|returned error: 403", str(error)):
                raise PushRefused(str(error), refusal[1] or "the bot needs write access to Contents") from error
            raise

    def _authorised(self) -> Git:
        return Git(self._directory, {**self._git.config, **authorisation(self._url, self._token())})

    def commit(self, tree: str, parents: Sequence[str], message: str, author: Signature, committer: Signature) -> str:
        """The same arguments give the same commit, on any worker."""
        headers = [
            f"tree {tree}",
            *(f"parent {each}" for each in parents),
            f"author {author}",
            f"committer {committer}",
        ]
        text = "\n".join([*headers, "", message.replace("\0", "").strip(), ""])
        stored = self._git.output("hash-object", "-t", "commit", "-w", "--stdin", given=text.encode(errors="replace"))
        return stored.decode().strip()

    def commits(self, start: str, end: str) -> list[Commit]:
        """Those that `end` has and `start` lacks, oldest first."""
        layout = "--format=%H%x00%P%x00%B%x00%an%x00%ae%x00%aI%x00%cn%x00%ce%x00%cI"
        fields = _split(self._git.output("log", "-z", "--reverse", "--topo-order", layout, f"{start}..{end}"))
        return [
            Commit(sha, tuple(parents.split()), _signature(*people[:3]), message, _signature(*people[3:]))
            for sha, parents, message, *people in zip(*[iter(fields)] * 9, strict=True)
        ]

    def files(self, sha: str, wanted: Callable[[str], bool]) -> tuple[TreeFile, ...]:
        found = []
        for row in _split(self._git.output("ls-tree", "-r", "-z", sha)):
            details, _, path = row.partition("\t")
            if wanted(path):
                mode, kind, blob = details.split()
                if kind == "blob":
                    found.append(TreeFile(path, blob, mode == _SYMLINK))
        return tuple(found)

    def read(self, files: Sequence[TreeFile], limit: int) -> dict[str, bytes]:
        """A file over the limit is not loaded; it reads as `limit + 1` blanks, which its parser will refuse."""
        sizes = self._git.output("cat-file", "--batch-check=%(objectsize)", given=_lines(files)).split()
        small = [(file, int(size)) for file, size in zip(files, sizes, strict=True) if int(size) <= limit]
        stream = io.BytesIO(self._git.output("cat-file", "--batch", given=_lines(file for file, _ in small)))
        contents = dict.fromkeys((file.path for file in files), b" " * (limit + 1))
        for file, size in small:
            stream.readline()
            contents[file.path] = stream.read(size + 1)[:size]
        return contents

    def merge_bases(self, base_sha: str, head_sha: str) -> list[str]:
        return self._git("merge-base", "--all", base_sha, head_sha, also_fine=1).split() or [base_sha]

    def changed_paths(self, start: str, end: str, *, only_added: bool = False) -> list[str]:
        options = ["-r", "-z", "--no-renames", "--name-only", *["--diff-filter=A"] * only_added]
        return _split(self._git.output("diff-tree", *options, start, end))

    def folders(self, sha: str) -> set[str]:
        return set(_split(self._git.output("ls-tree", "-r", "-d", "-z", "--name-only", sha)))

    def changed_lines(self, start: str, end: str) -> dict[str, int]:
        """Added and removed, by the file's new path. A moved file counts only what changed in it, as on GitHub."""
        fields = iter(_split(self._git.output("diff-tree", "-r", "-z", "-M", "--numstat", start, end)))
        lines = {}
        for row in fields:
            added, removed, path = row.split("\t", 2)
            if not path:  # a rename, whose two paths follow
                _, path = next(fields), next(fields)
            lines[path] = int(added) + int(removed) if added != "-" else 0
        return lines

    def trial_merge(self, one: str, other: str) -> tuple[str, list[str]]:
        """The tree that merging them gives, and the files in which they conflict."""
        arguments = "--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z"
        tree, *conflicts = _split(self._git.output("merge-tree", *arguments, one, other, also_fine=1))
        return tree, conflicts

    def tree_of(self, sha: str) -> str:
        return self._git("rev-parse", f"{sha}^{{tree}}")

    def patch_identity(self, start: str, end: str) -> str:
        """A digest of the lines added and removed, whitespace included, but not of where they are or what is near."""
        diff = self._git.output("diff-tree", "-r", "-p", "--unified=0", "--no-renames", "--full-index", start, end)
        lines = diff.split(b"\n")
        # An index line changes with the rest of its file; for a binary file it is all that there is.
        kept = (
            line
            for line, following in zip(lines, [*lines[1:], b""], strict=True)
            if not line.startswith((b"@@", b"index ")) or following.startswith(b"Binary files")
        )
        return hashlib.sha256(b"\n".join(kept)).hexdigest()


def _signature(name: str, address: str, date: str) -> Signature:
    """A commit's date is whatever its maker wrote."""
    try:
        return Signature(name, address, datetime.fromisoformat(date))
    except ValueError:
        return Signature(name, address, datetime.fromtimestamp(0, UTC))


def _ref(sha: str) -> str:
    return f"refs/seen/{sha}"


def _lines(files: Iterable[TreeFile]) -> bytes:
    return "".join(f"{file.blob}\n" for file in files).encode()


def _split(output: bytes) -> list[str]:
    return output.decode(errors="replace").split("\0")[:-1]
