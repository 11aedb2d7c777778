"""`pacegate doctor --probe`. The report goes to stdout, and everything that names the repository to stderr."""

import json
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from typing import NoReturn

import typer

from pacegate.cli.common import explained, fail, on_stop_signal

_PLAN = """\
The probe writes to {name} at {site}, with the service's credentials. Use a scratch repository.
It pushes branches and refs below {prefix}, opens four pull requests between those branches, and comments on,
labels and merges them. It then deletes its branches, refs and label. The closed pull requests are permanent."""


def probe_repository(name: str, confirmation: str | None, *, as_json: bool) -> NoReturn:
    from pacegate.doctor.probe.report import CannotStart
    from pacegate.doctor.probe.run import run_probe
    from pacegate.doctor.probe.scratch import new_prefix
    from pacegate.doctor.probe.waiting import Interrupted, Waiter
    from pacegate_bot.model.clock import system_clock
    from pacegate_bot.settings.service import SettingsError, from_environment

    with explained(SettingsError):
        settings = from_environment()
        settings.require_credentials()
    prefix, stop = new_prefix(), threading.Event()
    _print_stderr(_PLAN.format(name=name, site=settings.github_site, prefix=prefix))
    if (_ask() if confirmation is None else confirmation).strip().lower() != name.lower():
        fail(f"Not confirmed, so nothing was done. Type {name}, or in a script pass --confirm {name}")

    def on_signal() -> None:
        stop.set()
        _print_stderr("Cleaning up, then stopping.")

    on_stop_signal(on_signal)
    try:
        with explained(CannotStart):
            waiter = Waiter(system_clock, time.sleep, stop.is_set)
            report = run_probe(settings, name, prefix, waiter, lambda check: _print_stderr(f"  {check}"))
    except Interrupted:
        fail("Stopped before anything was written.", 130)
    _print_stderr("")
    typer.echo(json.dumps({"ok": not report.exit_status, **asdict(report)}, indent=2) if as_json else report.text())
    raise typer.Exit(report.exit_status)


def _ask() -> str:
    typer.echo("Type the repository's name, as OWNER/NAME, to continue: ", nl=False, err=True)
    return sys.stdin.readline()


def _print_stderr(text: str) -> None:
    with suppress(OSError, RuntimeError):  # the terminal is closed, or a signal handler interrupted another write
        typer.echo(text, err=True)
