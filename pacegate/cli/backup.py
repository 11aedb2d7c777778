"""`pacegate backup` and `pacegate restore`: copy the service's database to and from a file."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

from pacegate.cli.common import explained, fail, unwind_on_stop_signal
from pacegate.cli.preparation import service_database, service_settings

_STREAM = Path("-")


def backup(file: Annotated[Path, typer.Argument(help="A new file, or - for standard output.")]) -> None:
    """Back up the whole database. The service can keep running."""
    from pacegate_bot.model.clock import system_clock
    from pacegate_bot.store.backup import write

    if file == _STREAM and sys.stdout.isatty():
        fail("Refusing to write a backup to a terminal; redirect it to a file or a pipe.")
    if file != _STREAM and os.path.lexists(file):
        fail(f"{file} exists; choose another name.")
    unwind_on_stop_signal()
    try:
        with service_database() as database, _atomic_output(file) as target:
            saved = write(database, target, system_clock())
    except OSError as error:
        fail(f"Cannot write {file}: {error.strerror}")
    typer.echo(f"Saved {saved.rows:,} rows.", err=True)


@contextmanager
def _atomic_output(file: Path) -> Iterator[IO[bytes]]:
    """Open `file` for an atomic write: it is readable only by its owner, and appears once it is fully on disk."""
    from tempfile import TemporaryDirectory

    if file == _STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with TemporaryDirectory(dir=file.parent, prefix=".pacegate-") as folder:
        (draft := Path(folder, "backup")).touch(0o600)
        with draft.open("wb") as target:
            yield target
            target.flush()
            os.fsync(target.fileno())
        draft.rename(file)


def restore(file: Annotated[Path, typer.Argument(help="A backup, or - for standard input.")]) -> None:
    """Restore a backup into an empty database. It can move data between SQLite and PostgreSQL."""
    from pacegate_bot.store import backup as saved
    from pacegate_bot.store.database import Database, StoreError

    settings = service_settings()
    try:
        with (
            explained(StoreError),
            nullcontext(sys.stdin.buffer) if file == _STREAM else file.open("rb") as source,
            closing(Database(settings.database)) as database,
        ):
            restored = saved.restore(database, source)
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}")
    except saved.BadBackup as error:
        fail(f"{'Standard input' if file == _STREAM else file} {error}. Nothing was restored.")
    typer.echo(f"Restored {restored.rows:,} rows, as they were on {restored.made_at:%Y-%m-%d at %H:%M} UTC.")
