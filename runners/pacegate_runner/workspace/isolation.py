"""Which sandbox programs work on this machine, and what the operator lets sandboxed jobs use."""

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
_RESERVED_PATHS = (INSIDE, *SCRATCHES, SHARED_MEMORY, Path("/proc"))


@dataclass(frozen=True)
class Grants:
    """The runner's --mount, --network, --allow-host and --memory. Launchers send it as JSON: keep the field names."""

    mounts: tuple[Path, ...] = ()  # read-only, at their own paths
    network: Network = "setup"
    hosts: tuple[str, ...] = ()  # private hosts that untrusted jobs may also reach, as HOST or HOST:PORT
    memory_bytes: int | None = None  # the default memory limit of a job, and the most that it may ask for
    hidden: tuple[Path, ...] = ()  # such as the token file; hidden even inside a mount or a system folder


@dataclass(frozen=True)
class Isolation:
    """The sandbox programs that work here. With the defaults there are none, and jobs run on the host."""

    grants: Grants = field(default_factory=Grants)
    bubblewrap: str | None = None
    engine: str | None = None  # Podman or Docker
    why_unavailable: str = ""  # why bubblewrap cannot be used

    @classmethod
    def find(cls, grants: Grants, engine: str | None = None) -> "Isolation":
        """Detect bubblewrap and a container engine. An engine that is named must work; `none` turns containers off."""
        for mount in grants.mounts:
            _check(mount)
        program, reason = bubblewrap.find()
        return cls(grants, program, _working_engine(engine), reason)


def _check(mount: Path) -> None:
    if not mount.exists():
        raise JobProblem(f"{mount} cannot be mounted, because it does not exist")
    if mount.absolute().is_relative_to(INSIDE) or any(own.is_relative_to(mount.resolve()) for own in _RESERVED_PATHS):
        raise JobProblem(f"{mount} cannot be mounted, because jobs have their own; name another folder")


def _working_engine(choice: str | None) -> str | None:
    if choice == NO_ENGINE:
        return None
    for program in [choice] if choice else _ENGINES:
        try:
            engine_of(program)
            return program
        except RunnerFault:
            if choice:
                raise
    return None
