"""What one command sees of the machine, whichever program builds the walls."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runners.workspace.hardware import Card

INSIDE = Path("/pacegate")  # the same for every job and side, so that what one has built works for another
SCRATCH = Path("/tmp")
SHARED_MEMORY = Path("/dev/shm")
NOBODY = 65534


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    is_writable: bool = False


@dataclass(frozen=True)
class View:
    mounts: Sequence[Mount]
    has_network: bool
    shm_bytes: int
    cards: Sequence[Card] = ()


def runs_as_root() -> bool:
    """Then jobs run as nobody: even with no capabilities, root would own every secret that it can see."""
    return os.geteuid() == 0


def job_user() -> tuple[int, int]:
    return (NOBODY, NOBODY) if runs_as_root() else (os.geteuid(), os.getegid())


def read_only_mounts(shown: Iterable[Path], hidden: Iterable[Path], blanks: Path) -> list[Mount]:
    """Shows each path under its own name and its real one. Blanks, made in `blanks`, cover what is hidden in them."""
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
    """An empty file or folder, but for places on which to mount what is shown further down."""
    for below in (each for each in real if each.is_relative_to(target)):
        place = blank / below.relative_to(target)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.mkdir(exist_ok=True) if real[below].is_dir() else place.touch()
    for path in (blank, *blank.rglob("*")):
        path.chmod(0o755)
    return blank
