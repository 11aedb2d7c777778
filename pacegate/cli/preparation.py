"""Startup for the commands that use the service's settings and database. A mistake in either stops them at once."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pacegate.cli.common import explained, fail, start_logging

if TYPE_CHECKING:
    from pacegate_bot.settings.service import Settings
    from pacegate_bot.store.database import Database


def service_settings() -> "Settings":
    """Read the settings from the environment, and start logging with their secrets redacted."""
    from pacegate_bot.settings.secrets import secrets_of
    from pacegate_bot.settings.service import SettingsError, from_environment

    with explained(SettingsError):
        settings = from_environment()
    start_logging(log_format=settings.log_format, secrets=secrets_of(settings))
    return settings


def _with_writable_data_dir(settings: "Settings") -> "Settings":
    """Check that the data folder is writable. Fall back to a temporary one if it would hold only git mirrors."""
    import atexit
    import shutil
    import tempfile

    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        tempfile.TemporaryFile(dir=settings.data_dir).close()
    except OSError as error:
        if "data_dir" in settings.model_fields_set or not settings.database_url:
            fail(f"PACEGATE_DATA_DIR: cannot write in {settings.data_dir}: {error.strerror}")
        folder, creator = Path(tempfile.mkdtemp(prefix="pacegate-")), os.getpid()
        # Forked processes share the folder, so only the process that created it removes it.
        atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == creator else None)
        return settings.model_copy(update={"data_dir": folder})
    return settings


def prepare(*, migrates: bool, needs_github: bool = True, needs_secret: bool = False) -> "Settings":
    from pacegate_bot.git.mirror import require_recent_git
    from pacegate_bot.settings.service import SettingsError
    from pacegate_bot.store import migrations
    from pacegate_bot.store.database import Database, StoreError
    from pacegate_runner.git import GitError

    settings = service_settings()
    with explained(SettingsError, StoreError, GitError):
        if needs_secret:
            settings.require_webhook_secret()
        if needs_github:
            settings.require_credentials()
            require_recent_git()
        database = Database(settings.database)
        (migrations.migrate if migrates else migrations.require_current)(database)
        database.close()
    return _with_writable_data_dir(settings) if needs_github else settings


@contextmanager
def service_database() -> Iterator["Database"]:
    """Open the service's database, for a command that needs no GitHub credentials."""
    from pacegate_bot.store.database import Database, StoreError

    settings = prepare(migrates=False, needs_github=False)
    with explained(StoreError), closing(Database(settings.database)) as database:
        yield database
