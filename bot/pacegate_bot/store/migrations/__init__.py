"""Migrates a database to this version's schema. Alembic is large, so it is imported only to migrate."""

from functools import cache
from pathlib import Path

from sqlalchemy import Connection, Text, column, inspect, select, table

from pacegate_bot.store.database import Database, StoreError

VERSION_TABLE = "alembic_version"

_FOLDER = Path(__file__).parent
_LOCK_KEY = 0x70616365


@cache
def revisions() -> tuple[str, ...]:
    """Returns the revisions that this version knows, newest first. Each is the prefix of a migration's file name."""
    return tuple(sorted((path.name.partition("_")[0] for path in _FOLDER.glob("versions/[0-9]*.py")), reverse=True))


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(select(column("version_num", Text)).select_from(table(VERSION_TABLE)))


def _is_current(connection: Connection) -> bool:
    found = revision_of(connection)
    if found is not None and found not in revisions():
        raise StoreError(f"the database has schema {found}, from a newer Pacegate; upgrade this installation")
    return found == revisions()[0]


def lock(connection: Connection) -> None:
    """Takes the migration lock, since several nodes may start at once. On SQLite the write lock does that."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})")


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def migrate(database: Database) -> None:
    with database.writing() as connection:
        lock(connection)
        if not _is_current(connection):
            upgrade(connection)


def require_current(database: Database) -> None:
    with database.reading() as connection:
        if not _is_current(connection):
            raise StoreError("the database's schema is missing or out of date; run `pacegate migrate`")


def is_behind(database: Database) -> bool:
    """Whether the schema is missing or older. A newer one is accepted, so old processes serve during an upgrade."""
    with database.reading() as connection:
        return revision_of(connection) in (None, *revisions()[1:])
