"""`pacegate serve`, `web`, `worker` and `migrate`: the commands that run the service."""

import os
import re
import threading
from typing import Annotated

import typer

from pacegate.cli.common import fail, on_stop_signal
from pacegate.cli.preparation import prepare


def _checked_bind(address: str | None) -> str | None:
    if address is None or re.fullmatch(r"(fd://\d+|unix:.+)", address):
        return address
    if not (match := re.fullmatch(r".*:(\d+)", address)) or int(match[1]) > 65535:
        fail(f"--bind takes HOST:PORT, such as 127.0.0.1:8000, not {address!r}")
    return address


_DEFAULT_BIND = "Where to listen. Default: 0.0.0.0:$PORT if PORT is set, else 127.0.0.1:8000."
Bind = Annotated[str | None, typer.Option(metavar="HOST:PORT", callback=_checked_bind, help=_DEFAULT_BIND)]
Poll = Annotated[bool, typer.Option("--poll", help="Poll GitHub for changes, instead of receiving webhooks.")]


def serve(bind: Bind = None, poll: Poll = False) -> None:
    """Run the whole service: migrate the database, then start the web server and the worker."""
    from pacegate_bot.web.server import Server

    if poll:
        os.environ["PACEGATE_POLL"] = "true"
    settings = prepare(migrates=True, needs_secret=True)
    Server(settings, bind or settings.default_bind, with_worker=True).run()


def web(
    bind: Bind = None,
    processes: Annotated[int, typer.Option(min=1, envvar="WEB_CONCURRENCY", help="Number of gunicorn workers.")] = 1,
) -> None:
    """Run only the web server: webhooks, the runner API and the pages."""
    from pacegate_bot.web.server import Server

    settings = prepare(migrates=False, needs_secret=True)
    Server(settings, bind or settings.default_bind, processes=processes).run()


def worker() -> None:
    """Run only the worker, which reconciles pull requests and issues."""
    from pacegate_bot.service.service import Service
    from pacegate_bot.worker.loop import Worker

    running, stop = Worker(Service(prepare(migrates=False))), threading.Event()
    on_stop_signal(stop.set)
    running.start()
    stop.wait()
    running.stop()


def migrate() -> None:
    """Create the database's schema, or bring it up to date."""
    prepare(migrates=True, needs_github=False)
    typer.echo("The database is up to date.")
