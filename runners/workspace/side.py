"""One version of the code, with a checkout, home, caches and Python environment of its own."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from runners.protocol import Device
from runners.workspace.process import JobProblem, Process, Watch, ending
from runners.workspace.python import MachinePython

# What a job inherits from the runner. All else is withheld, since it may be a secret.
_INHERITED = (
    *("PATH", "TZ", "USER", "LD_LIBRARY_PATH", "SSL_CERT_*", "REQUESTS_CA_BUNDLE", "PIP_*", "*_proxy", "*_PROXY"),
    *("CUDA_*", "NVIDIA_*", "NCCL_*", "OMP_*", "MKL_*", "OPENBLAS_*"),
)


@dataclass(frozen=True)
class Machine:
    python: MachinePython
    device: Device
    pass_env: tuple[str, ...] = ()

    def environment(self) -> dict[str, str]:
        patterns = (*_INHERITED, *self.pass_env)
        allowed = (name for name in os.environ if any(fnmatchcase(name, pattern) for pattern in patterns))
        inherited = {name: os.environ[name] for name in allowed if not name.startswith("PACEGATE_")}
        # NVML numbers cards by bus, and CUDA must agree for the job to get the cards that were offered.
        cards = {"CUDA_VISIBLE_DEVICES": ""} if self.device.kind == "cpu" else {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        return inherited | cards | {"PACEGATE_DEVICE": self.device.kind}


class Side:
    """`name` is `base` or `head`. They are equally long, so paths and environments are too, which timing can feel."""

    def __init__(self, name: str, root: Path, machine: Machine, variables: Mapping[str, str], watch: Watch) -> None:
        self.name = name
        self.watch = watch
        home, scratch, python = (root / name / part for part in ("home", "tmp", "python"))
        self.checkout = root / name / "checkout"
        for folder in (home, scratch):
            folder.mkdir(parents=True)
        machine.python.layer(python)
        inherited = machine.environment()
        self._environment = {
            **inherited,
            **variables,
            "PATH": os.pathsep.join([str(python / "bin"), inherited.get("PATH", os.defpath)]),
            "VIRTUAL_ENV": str(python),
            "HOME": str(home),
            "TMPDIR": str(scratch),
            "LC_ALL": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
        }

    def start(self, command: str, *, keep: bool = False) -> Process:
        shell = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", command]
        return Process(shell, self.checkout, self._environment, self.watch, keep=keep)

    def run(self, what: str, command: str, *, keep: bool = False) -> str:
        """Returns the output if it is to be kept. `what` names the command in a failure."""
        with self.start(command, keep=keep) as process:
            status = process.wait()
        if status:
            raise self.problem(f"{what} {ending(status)}")
        return process.output if keep else ""

    def problem(self, text: str) -> JobProblem:
        return JobProblem(f"on the base branch, without this change, {text}" if self.name == "base" else text)
