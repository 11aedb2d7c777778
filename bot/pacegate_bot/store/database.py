"""Database connections and transactions, which behave alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Table, create_engine, event, make_url, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError
from sqlalchemy.sql import Executable, Select

from pacegate_bot.model.clock import Clock

T = TypeVar("T")
Upsert = Callable[[Table], sqlite.Insert | postgresql.Insert]

# The page cache is kept small: each connection has its own, 2 MB by default, and any other's write empties it.
_PRAGMAS = "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-256"
_POSTGRES_DEFAULTS = {"connect_timeout": "8"}  # within the ten seconds that GitHub gives a webhook


class StoreError(Exception):
    """The database is unavailable or misconfigured."""


class LeaseLost(Exception):
    """The lease on this work has passed to another worker or runner, or the work was cancelled."""


class Database:
    """The connection pool. `rows`, `first`, `scalar` and `write` each run one statement in its own transaction."""

    def __init__(self, url: str) -> None:
        try:
            address = make_url(url)
        except (ArgumentError, ValueError):
            raise StoreError("DATABASE_URL is not an address such as postgresql://user:password@host/name") from None
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.upsert: Upsert = sqlite.insert if self.is_sqlite else postgresql.insert
        # Threads queue on this lock, because SQLite polls slowly while it waits for its own write lock.
        self._write_lock: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            if address.database in (None, "", ":memory:"):
                raise StoreError("DATABASE_URL must name a file; a database in memory would lose every webhook")
            try:
                Path(str(address.database)).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            except OSError as error:
                raise StoreError(f"cannot make the folder of {address.database}: {error.strerror}") from None
            self._engine = create_engine(address, connect_args={"timeout": 8}, pool_size=16, hide_parameters=True)
            event.listen(self._engine, "connect", _prepare_sqlite)
        elif address.get_backend_name() in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **address.query})
            try:
                self._engine = create_engine(address, pool_pre_ping=True, hide_parameters=True)
            except ImportError:
                raise StoreError("PostgreSQL needs Pacegate's 'postgres' extra: pip install '.[postgres]'") from None
            event.listen(self._engine, "connect", _prepare_postgres)
        else:
            raise StoreError(f"DATABASE_URL names {address.get_backend_name()}; Pacegate runs on SQLite or PostgreSQL")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (DatabaseError, InterfaceError) as error:
            raise StoreError(f"the database failed: {error.orig}") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._write_lock, self.reading() as connection, connection.begin():
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Opens a read transaction whose queries all see the same state. It blocks no writer."""
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            allow_pauses(connection)
            yield connection

    def rows(self, query: Executable) -> Sequence[Row[Any]]:
        with self.reading() as connection:
            return connection.execute(query).all()

    def first(self, query: Executable) -> Row[Any] | None:
        with self.reading() as connection:
            return connection.execute(query).first()

    def scalar(self, query: Select[T]) -> T | None:
        with self.reading() as connection:
            return connection.scalar(query)

    def write(self, statement: Executable) -> None:
        with self.writing() as connection:
            connection.execute(statement)

    def check(self) -> None:
        self.scalar(select(1))

    def close(self) -> None:
        self._engine.dispose()


class StorePart:
    """The base of a class that holds the queries on one topic, such as jobs or runners."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock


def _prepare_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # `writing` begins transactions itself
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgres(connection: Any, _: Any) -> None:
    """Ends idle transactions, or a frozen process would keep its row locks, and so its leases, forever."""
    connection.execute("SET idle_in_transaction_session_timeout = '30s'")
    connection.commit()


def allow_pauses(connection: Connection) -> None:
    """Lifts the idle timeout, for a transaction that reads or writes files between its statements."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def change_in_order(connection: Connection, table: Table, which: ColumnElement[bool], changes: dict[str, Any]) -> bool:
    """Updates rows after locking them in id order, which prevents deadlocks. Returns False if none matched."""
    locking = select(table.c.id).where(which).order_by(table.c.id).with_for_update(key_share=True)
    if ids := list(connection.scalars(locking)):
        connection.execute(update(table).where(table.c.id.in_(ids)).values(changes))
    return bool(ids)


def from_row(kind: type[T], row: Row[Any], **overrides: Any) -> T:
    """Fills a dataclass from the columns that have its fields' names."""
    names = [field.name for field in fields(kind) if field.name not in overrides]  # type: ignore[arg-type]
    return kind(**{name: row._mapping[name] for name in names}, **overrides)
