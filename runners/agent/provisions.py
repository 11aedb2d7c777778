"""What the operator provides to jobs, on this machine or on a cluster's nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runners.workspace.hardware import Card
from runners.workspace.isolation import Grants, Isolation
from runners.workspace.machine import Machine
from runners.workspace.python import MachinePython


@dataclass(frozen=True)
class Provisions:
    python: str | None = None
    pass_env: tuple[str, ...] = ()
    work_dir: Path | None = None
    cache_dir: Path | None = None
    grants: Grants = field(default_factory=Grants)
    engine: str | None = None
    allow_unsandboxed: bool = False
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    def machine(self, cards: Sequence[Card]) -> Machine:
        """Sets up the machine that this process runs on."""
        if self.work_dir:
            self.work_dir.mkdir(parents=True, exist_ok=True)
        return Machine(
            MachinePython.find(self.python),
            tuple(cards),
            self.pass_env,
            isolation=Isolation.find(self.grants, self.engine),
            cache_dir=self.cache_dir,
            secrets=self.secrets,
        )
