"""Backs up and restores the whole database, in one format for SQLite and PostgreSQL.

A backup is gzipped JSON lines: a header that names the schema's revision; for each table, parents first, an object with
its columns and then an array for each row; and a last object with the number of rows. Restoring builds the schema of
that revision, fills it, and migrates it, so a later version needs to know nothing of an earlier one's tables.
"""

import base64
import gzip
import json
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    DateTime,
    LargeBinary,
    MetaData,
    Table,
    Text,
    cast,
    func,
    insert,
    literal,
    select,
)
from sqlalchemy.exc import StatementError

from pacegate_bot.store import migrations, restores
from pacegate_bot.store.database import Database, StoreError, allow_pauses
from pacegate_bot.store.tables import metadata

_FORMAT, _VERSION = "pacegate-backup", 1
_BATCH_BYTES = 4 * 2**20
_BROKEN_STREAM = (gzip.BadGzipFile, EOFError, zlib.error)


class BadBackup(Exception):
    """The backup cannot be restored. The message is worded to follow the file's name."""


@dataclass(frozen=True)
class BackupSummary:
    rows: int
    made_at: datetime


def write(database: Database, target: IO[bytes], now: datetime) -> BackupSummary:
    """Writes a consistent snapshot of the database, without blocking writers."""
    rows = 0
    with database.snapshot() as connection, gzip.GzipFile("", "wb", compresslevel=3, fileobj=target) as packed:

        def put(line: object) -> None:
            packed.write(json.dumps(line, default=_as_text, separators=(",", ":")).encode() + b"\n")

        put({"format": _FORMAT, "version": _VERSION, "schema": migrations.revision_of(connection), "made_at": now})
        for table in metadata.sorted_tables:
            put({"table": table.name, "columns": table.columns.keys()})
            for row in _rows_of(connection, table):
                put(row)
                rows += 1
        put({"rows": rows})
    return BackupSummary(rows, now)


def _rows_of(connection: Connection, table: Table) -> Iterator[list[Any]]:
    # JSON is saved as text, to distinguish JSON's null from SQL's NULL.
    columns = (cast(column, Text) if isinstance(column.type, JSON) else column for column in table.columns)
    at_once = 16 if any(isinstance(column.type, LargeBinary) for column in table.columns) else 200
    yield from map(list, connection.execute(select(*columns).execution_options(yield_per=at_once)))


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def restore(database: Database, source: IO[bytes]) -> BackupSummary:
    """Restores into an empty database, in one transaction."""
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as lines, database.writing() as connection:
            allow_pauses(connection)
            revision, made_at = _read_header(lines.readline(1000))
            migrations.lock(connection)
            _drop_empty_tables(connection)
            migrations.upgrade(connection, revision)
            try:
                rows = _fill(connection, lines)
            except (ValueError, LookupError, TypeError, StatementError) as error:
                deque(lines, maxlen=0)  # read on to the checksum, so that a damaged file is reported as such
                raise BadBackup(f"does not fit this database: {getattr(error, 'orig', None) or repr(error)}") from None
            migrations.upgrade(connection)
            restores.request(connection, made_at)
    except _BROKEN_STREAM as error:
        raise BadBackup(f"is damaged, or is not a backup of Pacegate: {error}") from None
    return BackupSummary(rows, made_at)


def _read_header(line: bytes) -> tuple[str, datetime]:
    try:
        header = json.loads(line)
        if header["format"] != _FORMAT:
            raise ValueError
        if header["version"] > _VERSION or header["schema"] not in migrations.revisions():
            raise BadBackup("is from a newer Pacegate; upgrade this installation")
        return header["schema"], datetime.fromisoformat(header["made_at"])
    except (ValueError, LookupError, TypeError):
        raise BadBackup("is damaged, or is not a backup of Pacegate") from None


def _tables_in(connection: Connection) -> MetaData:
    found = MetaData()
    found.reflect(connection)
    return found


def _drop_empty_tables(connection: Connection) -> None:
    """Drops Pacegate's empty tables, which a deployment may have migrated past the backup's schema. Raises on data."""
    found = _tables_in(connection)
    for table in found.sorted_tables:
        if table.name != migrations.VERSION_TABLE and connection.scalar(select(literal(1)).select_from(table).limit(1)):
            raise StoreError(f"the database is not empty: its table {table.name} has rows. Restore into a new one")
    own = {*metadata.tables, migrations.VERSION_TABLE}
    found.drop_all(connection, [table for table in found.sorted_tables if table.name in own])


def _fill(connection: Connection, lines: Iterator[bytes]) -> int:
    tables, rows = _tables_in(connection).tables, 0
    heading = json.loads(_next_of(lines))
    while "table" in heading:
        loader = _Loader(connection, tables[heading["table"]], heading["columns"])
        while (line := _next_of(lines)).startswith(b"["):
            loader.add(line)
            rows += 1
        loader.finish()
        heading = json.loads(line)
    if heading["rows"] != rows or next(lines, None) is not None:
        raise BadBackup(f"is damaged: it should end after {heading['rows']:,} rows")
    return rows


def _next_of(lines: Iterator[bytes]) -> bytes:
    if (line := next(lines, None)) is None:
        raise BadBackup("was cut short while it was being made")
    return line


class _Loader:
    def __init__(self, connection: Connection, table: Table, names: Sequence[str]) -> None:
        self._connection = connection
        self._table = table
        self._columns = [table.columns[name] for name in names]
        self._is_postgres = connection.dialect.name == "postgresql"
        self._batch: list[dict[str, Any]] = []
        self._size = 0
        for column in self._columns:
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=True)

    def add(self, line: bytes) -> None:
        pairs = zip(self._columns, json.loads(line), strict=True)
        self._batch.append({column.name: self._value(column, saved) for column, saved in pairs})
        self._size += len(line)
        if self._size >= _BATCH_BYTES:
            self._flush()

    def finish(self) -> None:
        """Inserts the remaining rows, and advances PostgreSQL's id sequence. SQLite needs no such step."""
        self._flush()
        if self._is_postgres and (serial := self._table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(self._table.name, serial.name)
            self._connection.execute(select(func.setval(sequence, func.max(serial))))

    def _flush(self) -> None:
        if self._batch:
            self._connection.execute(insert(self._table), self._batch)
        self._batch, self._size = [], 0

    def _value(self, column: Column[Any], saved: Any) -> Any:
        match column.type, saved:
            case JSON(), "null":
                return JSON.NULL
            case JSON(), str():
                return json.loads(saved)
            case DateTime(), str():
                return datetime.fromisoformat(saved)
            case LargeBinary(), str():
                return base64.b64decode(saved)
            case _, str() if self._is_postgres:  # whose text cannot hold a NUL
                return saved.replace("\0", "\N{REPLACEMENT CHARACTER}")
        return saved
