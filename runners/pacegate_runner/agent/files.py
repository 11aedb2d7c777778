"""Finds the files that a job names, and packs and unpacks its outputs. No link is followed out of the checkout."""

import os
import shutil
import stat
import tarfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from pacegate_runner.figures import amount
from pacegate_runner.protocol import OUTPUTS_LIMIT
from pacegate_runner.workspace.folders import glob, remove, walk
from pacegate_runner.workspace.process import JobProblem

_UNPACKED_LIMIT = 10 * OUTPUTS_LIMIT


def plain_files(checkout: Path, patterns: Iterable[str], *, in_folders: bool = True) -> dict[str, Path]:
    """Return the matching regular files by relative path. With `in_folders`, a folder matches all files in it."""
    found = (each for pattern in patterns for each in _matches(checkout, pattern, in_folders).items())
    return {path.relative_to(checkout).as_posix(): path for path, status in found if stat.S_ISREG(status.st_mode)}


def _matches(checkout: Path, pattern: str, in_folders: bool = True) -> dict[Path, os.stat_result]:
    try:
        found = set(glob(checkout, pattern))
        for folder in [path for path in found if in_folders and not path.is_symlink()]:
            found.update(Path(entry.path) for entry in walk(folder))
        return {path: path.lstat() for path in sorted(found) if ".git" not in path.relative_to(checkout).parts}
    except OSError as error:  # such as a locked folder, or a path that is too long
        raise JobProblem(f"its files under {pattern} cannot be listed: {error.strerror}") from None


def pack(checkout: Path, patterns: Sequence[str], file: IO[bytes]) -> None:
    paths: dict[Path, None] = {}
    for pattern in patterns:
        if not (found := _matches(checkout, pattern)):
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
    """Unpack outputs into a checkout. `extractall` is unsafe: the checkout may have a symlink in place of a folder."""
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
    remove(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    if member.issym():
        path.symlink_to(member.linkname)
    elif member.isreg() and (content := archive.extractfile(member)):
        with path.open("xb") as target:
            shutil.copyfileobj(content, target)
        path.chmod(0o755 if member.mode & 0o100 else 0o644)
        os.utime(path, (now, now))  # all equal, and newer than the checkout, so that make rebuilds nothing


def _make_folder(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        path.mkdir()
