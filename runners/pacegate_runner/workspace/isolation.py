"""What keeps a job away from the machine, and what the operator lets through."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pacegate_runner.workspace import bubblewrap
from pacegate_runner.workspace.container_engine import engine_of
from pacegate_runner.workspace.mounts import INSIDE, SCRATCHES, SHARED_MEMORY
from pacegate_runner.workspace.process import JobProblem, RunnerFault

Network = Literal["never", "setup", "always"]

NO_ENGINE = "none"
_ENGINES = ("podman", "docker")
_THE_SANDBOXS_OWN = (INSIDE, *SCRATCHES, SHARED_MEMORY, Path("/proc"))


@dataclass(frozen=True)
class Grants:
    mounts: tuple[Path, ...] = ()  # read-only, at their own paths
    network: Network = "setup"
    hosts: tuple[str, ...] = ()  # private ones that strangers' jobs may reach too, each HOST or HOST:PORT
    memory_bytes: int | None = None  # the most that a job may ask for, and what it gets unasked
    hidden: tuple[Path, ...] = ()  # such as the token's file: out of sight even inside a mount or a system folder


@dataclass(frozen=True)
class Isolation:
    """The default isolates nothing."""

    grants: Grants = field(default_factory=Grants)
    bubblewrap: str | None = None
    engine: str | None = None  # Podman or Docker
    lack: str = ""  # why there is no bubblewrap

    @classmethod
    def find(cls, grants: Grants, engine: str | None = None) -> "Isolation":
        """Tries each program. An engine that is named must work; `none` asks for none."""
        for mount in grants.mounts:
            _check(mount)
        program, lack = bubblewrap.find()
        return cls(grants, program, _working_engine(engine), lack)


def _check(mount: Path) -> None:
    if not mount.exists():
        raise JobProblem(f"{mount} cannot be shown to jobs, because it does not exist")
    if mount.absolute().is_relative_to(INSIDE) or any(own.is_relative_to(mount.resolve()) for own in _THE_SANDBOXS_OWN):
        raise JobProblem(f"{mount} cannot be shown to jobs, which have their own; name another folder")


def _working_engine(choice: str | None) -> str | None:
    if choice == NO_ENGINE:
        return None
    for program in [choice] if choice else _ENGINES:
        try:
            engine_of(program)
        except RunnerFault:
            if choice:
                raise
        else:
            return program
    return None
