"""One version of the code, with a checkout, home, caches and Python environment of its own."""

import os
from collections.abc import Mapping
from pathlib import Path

from runners.protocol import BASE_ALONE
from runners.workspace.machine import Machine
from runners.workspace.process import JobProblem, Process, Watch, ending
from runners.workspace.python import KIT


class Side:
    """`name` is `base` or `head`. They are equally long, so paths and environments are too, which timing can feel."""

    def __init__(self, name: str, root: Path, machine: Machine, variables: Mapping[str, str], watch: Watch) -> None:
        self.name = name
        self.watch = watch
        home, scratch, python = (root / name / part for part in ("home", "tmp", "python"))
        self.checkout = root / name / "checkout"
        for folder in (home, scratch):
            folder.mkdir(parents=True)
        machine.python.layer(python, {str(machine.working_tree): str(self.checkout)} if machine.working_tree else {})
        inherited = machine.environment()
        self._environment = {
            **inherited,
            **variables,
            "PATH": os.pathsep.join([str(python / "bin"), inherited.get("PATH", os.defpath)]),
            "VIRTUAL_ENV": str(python),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(KIT), inherited.get("PYTHONPATH")])),  # for any Python
            "HOME": str(home),
            "TMPDIR": str(scratch),
            "LC_ALL": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
        }

    def start(self, command: str, *, keep: bool = False, variables: Mapping[str, str] | None = None) -> Process:
        shell = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", command]
        return Process(shell, self.checkout, {**self._environment, **(variables or {})}, self.watch, keep=keep)

    def run(self, what: str, command: str) -> None:
        """`what` names the command in a failure."""
        with self.start(command) as process:
            if status := process.wait():
                raise JobProblem(self.blame(f"{what} {ending(status)}"))

    def blame(self, text: str) -> str:
        return BASE_ALONE + text if self.name == "base" else text
