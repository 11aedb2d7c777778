"""pacegate runner."""

import os
import re
import socket
from pathlib import Path
from typing import Annotated

import typer

from pacegate.cli.common import explained, fail, on_stop_signal, start_logging

Python = Annotated[
    str | None, typer.Option(metavar="PATH", help="The Python that jobs build on. Default: python3 on PATH.")
]


def runner(
    server: Annotated[str, typer.Option(metavar="URL", help="The service's address.")],
    token_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Default: the variable PACEGATE_RUNNER_TOKEN.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Default: the host's name.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="A word that jobs may ask for in runs_on. Repeatable.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Offer the CPU, and hide the GPUs from jobs.")] = False,
    python: Python = None,
    pass_env: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A variable to give jobs. Repeatable.")
    ] = None,
    work_dir: Annotated[Path | None, typer.Option(file_okay=False, help="Default: the temporary folder.")] = None,
) -> None:
    """Take jobs on this machine."""
    from runners.agent.client import Client, Rejected
    from runners.agent.runner import Runner
    from runners.workspace.hardware import find_cards
    from runners.workspace.machine import Machine
    from runners.workspace.process import JobProblem
    from runners.workspace.python import MachinePython

    given = (
        token_file.read_bytes().decode("utf-8-sig", "replace")
        if token_file
        else os.environ.pop("PACEGATE_RUNNER_TOKEN", "")
    )
    if not re.fullmatch(r"[!-~]*", token := given.strip()):
        fail(f"{token_file or 'PACEGATE_RUNNER_TOKEN'} must hold the token alone, as plain ASCII text")
    if not token:
        fail(
            "Set PACEGATE_RUNNER_TOKEN or pass --token-file. `pacegate token create NAME` on the service makes a token."
        )
    if not server.startswith(("http://", "https://")):
        fail(f"--server must start with https:// or http://, found {server!r}")
    start_logging()
    with explained(JobProblem, Rejected, OSError):
        if work_dir:
            work_dir.mkdir(parents=True, exist_ok=True)
        agent = Runner(
            Client(server, token),
            Machine(MachinePython.find(python), () if cpu else find_cards(), tuple(pass_env or ())),
            name=name or socket.gethostname(),
            labels=label or (),
            work_dir=work_dir and work_dir.absolute(),
        )
        on_stop_signal(agent.leave)
        agent.serve()
