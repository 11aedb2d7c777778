"""Finds the files that a job names, and packs and unpacks its outputs. No link is followed out of the checkout."""

import os
import shutil
import stat
import tarfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from runners.figures import amount
from runners.protocol import OUTPUTS_LIMIT
from runners.workspace.process import JobProblem

_UNPACKED_LIMIT = 10 * OUTPUTS_LIMIT


def plain_files(checkout: Path, patterns: Iterable[str]) -> dict[str, Path]:
    """By their paths in the checkout. A folder stands for all that is in it."""
    found = (path for pattern in patterns for path in _matches(checkout, pattern))
    return {path.relative_to(checkout).as_posix(): path for path in found if stat.S_ISREG(path.lstat().st_mode)}


def _matches(checkout: Path, pattern: str) -> Iterator[Path]:
    root = checkout.resolve()
    for found in sorted(checkout.glob(pattern)):
        inside = found.relative_to(checkout)
        if inside.parts[:1] != (".git",) and (not inside.parts or found.parent.resolve() == root / inside.parent):
            yield found
            for folder, folders, files in () if found.is_symlink() else os.walk(found):
                folders[:] = sorted(name for name in folders if name != ".git")
                yield from (Path(folder, name) for name in sorted(folders + files))


def pack(checkout: Path, patterns: Sequence[str], file: IO[bytes]) -> None:
    paths: dict[Path, None] = {}
    for pattern in patterns:
        if not (found := list(_matches(checkout, pattern))):
            raise JobProblem(f"it made no {pattern}, which its outputs name")
        paths |= dict.fromkeys(path for path in found if path != checkout)
    size = 0
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
        for path in paths:
            size += path.lstat().st_size
            if size > _UNPACKED_LIMIT or file.tell() > OUTPUTS_LIMIT:
                break
            archive.inodes.clear()  # type: ignore[attr-defined]  # so that a hard link is stored as a file
            archive.add(path, path.relative_to(checkout).as_posix(), recursive=False)
    if size > _UNPACKED_LIMIT or file.tell() > OUTPUTS_LIMIT:
        raise JobProblem(f"its outputs are over the limit of {amount(OUTPUTS_LIMIT)} compressed")
    file.seek(0)


def unpack(file: IO[bytes], checkout: Path) -> None:
    """Not `extractall`: the checkout may have a link where the archive has a folder."""
    now, size = time.time(), 0
    with tarfile.open(fileobj=file, mode="r|gz") as archive:
        for member in archive:
            inside, size = PurePosixPath(member.name), size + member.size
            if inside.is_absolute() or not inside.parts or {"..", ".git"} & set(inside.parts) or size > _UNPACKED_LIMIT:
                raise JobProblem(f"the outputs that it needs hold {member.name[:200]}, which cannot be unpacked")
            for parent in reversed(inside.parents[:-1]):
                _make_folder(checkout / parent)
            _restore(archive, member, checkout / inside, now)


def _restore(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path, now: float) -> None:
    if member.isdir():
        _make_folder(path)
        return
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    if member.issym():
        path.symlink_to(member.linkname)
    elif member.isreg() and (content := archive.extractfile(member)):
        with path.open("xb") as target:
            shutil.copyfileobj(content, target)
        path.chmod(0o755 if member.mode & 0o100 else 0o644)
        os.utime(path, (now, now))  # newer than the checkout and none newer than another, so make rebuilds nothing


def _make_folder(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        path.mkdir()
