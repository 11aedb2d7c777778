"""Brings a database to this version's schema, through Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from bot.store.database import Database, StoreError

_LOCK_KEY = 0x70616365


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(_config())
    found = MigrationContext.configure(connection).get_current_revision()
    if found is not None and found not in {script.revision for script in scripts.walk_revisions()}:
        raise StoreError(f"the database has schema {found}, from a newer Pacegate; upgrade this installation")
    return found == scripts.get_current_head()


def migrate(database: Database) -> None:
    with database.writing() as connection:
        if not database.is_sqlite:  # several nodes may start at once
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})")
        if not _is_current(connection):
            config = _config()
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def require_current(database: Database) -> None:
    with database.reading() as connection:
        if not _is_current(connection):
            raise StoreError("the database's schema is missing or out of date; run `pacegate migrate`")
