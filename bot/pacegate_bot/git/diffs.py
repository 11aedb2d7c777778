"""Summarises the difference between two commits, in memory that does not grow with the lines changed.

Git needs up to ten times a file's size to compare it line by line. So files over `LARGE_FILE` are kept out of its
diffs, and are summarised here from their ids or from a stream of their contents.
"""

import hashlib
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

from pacegate_bot.git.bounded import MB, BoundedGit, TooLarge, fields

LARGE_FILE = 4 * MB
PATH_LIMIT = 100_000

_LARGE_FILE_LIMIT = 1000  # each becomes an argument to git
_NO_CONTENTS = (b"000000", b"160000")  # the modes of an absent file and of a submodule
_BINARY_PROBE = 8000  # git calls a file binary if its first bytes contain a NUL
_BUCKETS = 2**16
# Hunk headers and index lines, which a rebase changes. A binary file's index line is kept: it is the whole diff.
_POSITIONS = re.compile(rb"^(?:@@|index ).*\n(?!Binary files)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _ChangedFile:
    path: bytes
    record: bytes  # git's raw diff record, with both modes and both object ids

    @property
    def blobs(self) -> tuple[bytes | None, bytes | None]:
        old_mode, new_mode, old, new, _ = self.record.removeprefix(b":").split()
        return None if old_mode in _NO_CONTENTS else old, None if new_mode in _NO_CONTENTS else new


class Diff:
    def __init__(self, git: BoundedGit, start: str, end: str) -> None:
        self._git = git
        self._ends = start, end

    def paths(self, *, only_added: bool = False) -> list[str]:
        options = ["-z", "--no-renames", "--name-only", *["--diff-filter=A"] * only_added]
        output = self._git.output("diff-tree", "-r", *options, *self._ends)
        _check_count(output.count(b"\0"))
        return fields(output)

    def identity(self) -> str:
        """Hash the added and removed lines, including whitespace but ignoring their positions and context.

        A large file is hashed by its contents before and after, as a binary file is.
        """
        digest = hashlib.sha256()
        with self._git.stream(*self._of_small_files("-p", "--unified=0", "--no-renames", "--full-index")) as diff:
            while lines := diff.read(MB) + diff.readline():
                if lines.startswith(b"index ", lines.rfind(b"\n", 0, -1) + 1):  # the next line decides if it stays
                    lines += diff.readline()
                digest.update(_POSITIONS.sub(b"", lines))
        for file in self._excluded:
            digest.update(b"\0%s\0%s" % (file.record, file.path))
        return digest.hexdigest()

    def changed_lines(self) -> dict[str, int]:
        """Count added and removed lines, by new path. A moved file counts only what changed in it, as on GitHub."""
        rows = iter(fields(self._git.output(*self._of_small_files("-z", "-M", "--numstat"))))
        lines = {}
        for row in rows:
            added, removed, path = row.split("\t", 2)
            if not path:  # a rename, whose two paths follow
                _, path = next(rows), next(rows)
            lines[path] = int(added) + int(removed) if added != "-" else 0
        pairs = [file.blobs for file in self._excluded]
        moved = {old for old, new in pairs if not new} & {new for old, new in pairs if not old}
        for file, (old, new) in zip(self._excluded, pairs, strict=True):
            is_same = old == new or (not (old and new) and (old or new) in moved)
            lines[file.path.decode(errors="replace")] = 0 if is_same else self._differing_lines(old, new)
        return lines

    def _of_small_files(self, *options: str) -> list[str]:
        excluded = (f":(exclude,literal){os.fsdecode(file.path)}" for file in self._excluded)
        return ["diff-tree", "-r", *options, *self._ends, "--", *excluded]

    @cached_property
    def _excluded(self) -> list[_ChangedFile]:
        """The files left out of git's diffs: large ones, and any in a folder that took a large one's path."""
        parts = self._git.output("diff-tree", "-r", "-z", "--no-renames", "--raw", *self._ends).split(b"\0")[:-1]
        _check_count(len(parts) // 2)
        files = list(map(_ChangedFile, parts[1::2], parts[::2]))
        blobs = list({blob for file in files for blob in file.blobs if blob})
        sizes = self._git.output("cat-file", "--batch-check=%(objectsize)", given=b"\n".join(blobs)).split()
        large = {blob for blob, size in zip(blobs, sizes, strict=True) if int(size) > LARGE_FILE}
        paths = {file.path for file in files if not large.isdisjoint(file.blobs)}
        folders = tuple(path + b"/" for path in paths) if len(paths) <= _LARGE_FILE_LIMIT else ()
        found = [file for file in files if file.path in paths or file.path.startswith(folders)]
        if len(found) > _LARGE_FILE_LIMIT:
            raise TooLarge(f"it changes over {_LARGE_FILE_LIMIT:,} files of over {LARGE_FILE // MB} MB. Split it")
        return found

    def _differing_lines(self, old: bytes | None, new: bytes | None) -> int:
        """Count the lines that only one version has, wherever they are. Return 0 if either version is binary.

        Lines are counted in a fixed number of hash buckets, so collisions can only make the result too low.
        """
        counts, is_binary = Counter[int](), False
        # Git rebuilds a deltified blob in memory. GitHub's file size limit bounds that, so ours is lifted.
        git = replace(self._git, memory_limit=None)
        for blob, add_counts in ((old, counts.update), (new, counts.subtract)):
            if blob:
                with git.stream("cat-file", "blob", blob.decode()) as contents:
                    start = contents.read(_BINARY_PROBE)
                    is_binary |= b"\0" in start
                    chunks = chain([start], iter(partial(contents.read, MB // 4), b""))
                    add_counts(_bucket_lines(chunks) if old and new else {0: _count_lines(chunks)})
        return 0 if is_binary else sum(map(abs, counts.values()))


def _count_lines(chunks: Iterable[bytes]) -> int:
    count, chunk = 0, b""
    for chunk in chunks:
        count += chunk.count(b"\n")
    return count + (chunk[-1:] not in b"\n")


def _bucket_lines(chunks: Iterable[bytes]) -> Counter[int]:
    """Count lines per hash bucket. A line may be as long as its file, so its hash is carried across chunks."""
    counts, carried, chunk = Counter[int](), 0, b""
    for chunk in chunks:
        first, *others = chunk.split(b"\n")
        *ended, carried = zlib.crc32(first, carried), *map(zlib.crc32, others)
        counts.update([each % _BUCKETS for each in ended])
    counts[carried % _BUCKETS] += chunk[-1:] not in b"\n"
    return counts


def _check_count(paths: int) -> None:
    if paths > PATH_LIMIT:
        raise TooLarge(f"it changes over {PATH_LIMIT:,} files. Split it")
