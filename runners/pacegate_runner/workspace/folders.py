"""File operations that are safe where a job has run, and may have left symlinks, pipes or unreadable folders."""

import os
import shlex
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from tempfile import mkdtemp

import psutil

# chmod follows no symlink inside the folder, but would follow one in its place.
_REMOVE = "rm -rf -- {0} 2>/dev/null || [ -L {0} ] || {{ chmod -R u+rwX -- {0}; rm -rf -- {0}; }}"
_READ_LIMIT = 16 * 2**20


@contextmanager
def job_folder(work_dir: Path | None) -> Iterator[Path]:
    """Yield a private temporary folder. A helper process deletes it afterwards, even if this process is killed."""
    folder = Path(mkdtemp(prefix="pacegate-", dir=work_dir)).absolute()
    # If the runner is killed, `read` fails, and the script gives the job's processes a moment to end.
    script = "read -r line || sleep 0.5; " + _REMOVE.format(shlex.quote(str(folder)))
    sweeper = subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True)
    try:
        yield folder
    finally:
        sweeper.communicate(b"\n")
        if sweeper.returncode < 0:  # Slurm and systemd signal every process
            remove(folder)


def remove(folder: Path) -> None:
    subprocess.run(["sh", "-c", _REMOVE.format(shlex.quote(str(folder)))], check=False)


def has_link(folder: Path, relative: PurePath) -> bool:
    """Whether any component of `relative`, including the last, is a symlink."""
    return any(os.path.islink(folder / step) for step in (*reversed(relative.parents[:-1]), relative))  # noqa: PTH114


def is_folder(path: Path) -> bool:
    """Whether the path is a real folder, and not a symlink to one."""
    with suppress(OSError):
        return stat.S_ISDIR(path.lstat().st_mode)
    return False


def read_plain(folder: Path, relative: PurePath, limit: int = _READ_LIMIT) -> bytes | None:
    """Read up to `limit` bytes of a regular file. Return None if there is none, or if its path has a symlink."""
    with suppress(OSError):
        if not has_link(folder, relative) and (folder / relative).is_file():
            with (folder / relative).open("rb") as file:
                return file.read(limit)
    return None


def write_plain(folder: Path, relative: PurePath, content: bytes, mode: int = 0o644) -> bool:
    """Replace whatever is at the path with a new file. Return False if a symlink or a permission prevents it."""
    with suppress(OSError):
        if not has_link(folder, relative.parent):
            (folder / relative).unlink(missing_ok=True)
            with (folder / relative).open("xb") as file:
                file.write(content)
                os.fchmod(file.fileno(), mode)
            return True
    return False


def glob(folder: Path, pattern: str) -> list[Path]:
    """Like `Path.glob`, but never follows a symlink or leaves the folder. A match may itself be a symlink."""
    found, parts = [folder], PurePath(pattern).parts
    for part in parts:
        folders = [path for path in found if path == folder or is_folder(path)]
        if part == "**":
            below = (entry for path in folders for entry in walk(path) if entry.is_dir(follow_symlinks=False))
            found = [*folders, *(Path(entry.path) for entry in below)]
        else:
            found = [Path(entry.path) for path in folders for entry in _entries(path) if fnmatchcase(entry.name, part)]
    return sorted(set(found))


def walk(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Yield every entry below the folder, without following symlinks. Unreadable folders are skipped."""
    pending = [folder]
    while pending:
        for entry in _entries(pending.pop()):
            yield entry
            if entry.is_dir(follow_symlinks=False):
                pending.append(Path(entry.path))


def size_of(folder: Path) -> int:
    """Return the disk usage in bytes. It runs `du`, which is safe while a job is still changing the folder."""
    counted = subprocess.run(["du", "-sk", "--", folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return int(counted.stdout.partition(b"\t")[0] or 0) * 1024


def is_in_memory(folder: Path) -> bool:
    kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    return next((kinds[path] for path in folder.resolve().parents if path in kinds), None) == "tmpfs"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []
