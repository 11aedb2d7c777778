"""serve, web, worker and migrate."""

import re
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from pacegate.cli.common import explained, fail, on_stop_signal, start_logging

if TYPE_CHECKING:
    from bot.settings.service import Settings


def _checked_bind(address: str | None) -> str | None:
    if address is None or re.fullmatch(r"(fd://\d+|unix:.+)", address):
        return address
    if not (match := re.fullmatch(r".*:(\d+)", address)) or int(match[1]) > 65535:
        fail(f"--bind takes HOST:PORT, such as 127.0.0.1:8000, not {address!r}")
    return address


_DEFAULT_BIND = "Default: 0.0.0.0:$PORT if PORT is set, else 127.0.0.1:8000."
Bind = Annotated[str | None, typer.Option(metavar="HOST:PORT", callback=_checked_bind, help=_DEFAULT_BIND)]


def prepare(*, migrates: bool, needs_github: bool = True, needs_secret: bool = False) -> "Settings":
    """Checks the settings and the database, so that a mistake stops the command before anything starts."""
    from bot.git.mirror import require_recent_git
    from bot.settings.service import SettingsError, from_environment
    from bot.store import migrations
    from bot.store.database import Database, StoreError
    from runners.git import GitError

    start_logging()
    with explained(SettingsError, StoreError, GitError):
        settings = from_environment()
        if needs_secret:
            settings.require_webhook_secret()
        if needs_github:
            settings.require_credentials()
            require_recent_git()
        database = Database(settings.database)
        (migrations.migrate if migrates else migrations.require_current)(database)
        database.close()
    return settings


def serve(bind: Bind = None) -> None:
    """Run the whole service: migrate, then web and worker in one command."""
    from bot.web.server import Server

    settings = prepare(migrates=True, needs_secret=True)
    Server(settings, bind or settings.default_bind, with_worker=True).run()


def web(
    bind: Bind = None, processes: Annotated[int, typer.Option(min=1, envvar="WEB_CONCURRENCY", help="Of gunicorn.")] = 1
) -> None:
    """Take webhooks and runners' calls, and serve the pages."""
    from bot.web.server import Server

    settings = prepare(migrates=False, needs_secret=True)
    Server(settings, bind or settings.default_bind, processes=processes).run()


def worker() -> None:
    """Act on pull requests and issues."""
    from bot.engine.service import Service
    from bot.engine.worker import Worker

    running, stop = Worker(Service(prepare(migrates=False))), threading.Event()
    on_stop_signal(stop.set)
    running.start()
    stop.wait()
    running.stop()


def migrate() -> None:
    """Create the database's schema, or bring it up to date."""
    prepare(migrates=True, needs_github=False)
    typer.echo("The database is up to date.")
