"""What a sandboxed command sees of the machine, described independently of bubblewrap, Podman and Docker."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pacegate_runner.workspace.folders import has_link
from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.process import JobProblem

INSIDE = Path("/pacegate")  # the same path for every job and side, so that build products can be reused
SCRATCHES = (Path("/tmp"), Path("/var/tmp"))  # both mount one folder, or Podman would add an unlimited tmpfs
SHARED_MEMORY = Path("/dev/shm")
NOBODY = 65534


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    is_writable: bool = False


@dataclass(frozen=True)
class SandboxConfig:
    mounts: Sequence[Mount]
    has_network: bool
    shm_bytes: int
    gpus: Sequence[Gpu] = ()
    is_untrusted: bool = False


def runs_as_root() -> bool:
    """Whether the runner is root. Jobs then run as `nobody`, since root owns secret files even without capabilities."""
    return os.geteuid() == 0


def job_user() -> tuple[int, int]:
    return (NOBODY, NOBODY) if runs_as_root() else (os.geteuid(), os.getegid())


def read_only_mounts(shown: Iterable[Path], hidden: Iterable[Path], blanks: Path) -> list[Mount]:
    """Mount each `shown` path at its own name and its real one. Empty stand-ins in `blanks` cover `hidden` paths."""
    sources = {name: path.resolve() for path in shown if os.path.exists(path) for name in (path, path.resolve())}  # noqa: PTH110
    private = [path.resolve() for path in hidden if os.path.exists(path)]  # noqa: PTH110
    covered = {
        target / path.relative_to(source): path
        for target, source in sources.items()
        for path in private
        if path.is_relative_to(source)
    }
    is_shown: dict[Path, bool] = {}
    for target in sorted(sources | covered):
        is_in_sight = next((is_shown[parent] for parent in target.parents if parent in is_shown), False)
        if is_in_sight == (target in covered):
            is_shown[target] = not is_in_sight
    real = {target: covered.get(target) or sources[target] for target in is_shown}
    return [
        Mount(real[target] if is_shown[target] else _blank(blanks / str(number), target, real), target)
        for number, target in enumerate(is_shown)
    ]


def _blank(blank: Path, target: Path, real: Mapping[Path, Path]) -> Path:
    """Create an empty stand-in for a hidden path, with mount points for any paths below it that are shown."""
    for below in (each for each in real if each.is_relative_to(target)):
        _make(blank / below.relative_to(target), is_folder=real[below].is_dir())
    return blank


def with_redacted_files(mounts: Sequence[Mount], copies: Mapping[Path, str], folder: Path) -> list[Mount]:
    """Add a password-free copy over each config file, wherever it is visible. `copies` has the text by real path."""
    by_target = {mount.target: mount for mount in mounts}
    for number, (path, text) in enumerate(copies.items()):
        folder.mkdir(exist_ok=True)
        (copy := folder / str(number)).write_text(text, errors="surrogateescape")
        copy.chmod(0o644)
        for mount in (each for each in mounts if path.is_relative_to(each.source)):
            target = mount.target / path.relative_to(mount.source)
            innermost = max(each.target for each in mounts if target.is_relative_to(each.target))
            if innermost == mount.target:  # or it is blanked out
                by_target[target] = Mount(copy, target)
    return list(by_target.values())


def make_mount_points(mounts: Iterable[Mount], scratch: Path) -> None:
    """Create the mount points inside the job's /tmp. An engine would follow a symlink there, or create them as root."""
    for mount in mounts:
        for below in (mount.target.relative_to(each) for each in SCRATCHES if mount.target.is_relative_to(each)):
            if has_link(scratch, below):
                raise JobProblem(f"it put a link where {mount.target} is to be mounted")
            try:
                _make(scratch / below, is_folder=mount.source.is_dir())
            except OSError as error:
                raise JobProblem(f"it left no place for {mount.target} to be mounted: {error.strerror}") from error


def _make(path: Path, *, is_folder: bool) -> None:
    """Create a file or folder, with its parents, that the job's user can read whatever the runner's umask."""
    if not path.exists():
        _make(path.parent, is_folder=True)
        path.mkdir() if is_folder else path.touch()
        path.chmod(0o755)
