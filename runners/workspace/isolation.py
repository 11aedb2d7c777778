"""What keeps a job away from the machine, and what the operator lets through."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Network = Literal["never", "setup", "always"]


@dataclass(frozen=True)
class Grants:
    mounts: tuple[Path, ...] = ()  # read-only, at their own paths
    network: Network = "setup"
    memory_bytes: int | None = None  # the most that a job may ask for, and what it gets unasked


@dataclass(frozen=True)
class Isolation:
    """The default isolates nothing."""

    grants: Grants = field(default_factory=Grants)
    bubblewrap: str | None = None
    engine: str | None = None  # Podman or Docker
    lack: str = ""  # why there is no bubblewrap

    @classmethod
    def find(cls, grants: Grants, engine: str | None = None) -> "Isolation":
        return cls(grants)
