"""The runner options that say what jobs may use, on this machine or on a cluster's nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile

from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.isolation import Grants, Isolation
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import JobProblem
from pacegate_runner.workspace.python import MachinePython


@dataclass(frozen=True)
class JobResources:
    python: str | None = None
    pass_env: tuple[str, ...] = ()
    work_dir: Path | None = None
    cache_dir: Path | None = None
    grants: Grants = field(default_factory=Grants)
    engine: str | None = None
    allow_unsandboxed: bool = False
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    def machine(self, gpus: Sequence[Gpu]) -> Machine:
        """Inspect the machine that this process runs on, and check that its folders are writable."""
        machine = Machine(
            MachinePython.find(self.python),
            tuple(gpus),
            self.pass_env,
            isolation=Isolation.find(self.grants, self.engine),
            cache_dir=self.cache_dir,
            secrets=self.secrets,
        )
        for folder, use in ((self.work_dir, "checkouts (--work-dir)"), (self.cache_dir, "its caches (--cache-dir)")):
            if folder:
                _require_writable(folder, use)
        return machine


def _require_writable(folder: Path, use: str) -> None:
    """Create a folder and check at start-up that it is writable, or the runner would claim and fail every job."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise JobProblem(f"{folder} cannot be used for {use}: {error.strerror}") from error
