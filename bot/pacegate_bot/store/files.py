"""Stores jobs' artifacts and outputs in the database, one row for each fixed-size piece, until they expire."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, delete, distinct, func, select

from pacegate_bot.store.database import Database
from pacegate_bot.store.tables import file_pieces
from pacegate_runner.figures import amount
from pacegate_runner.protocol import ARTIFACT_COUNT_LIMIT, ARTIFACTS_LIMIT, OUTPUTS, OUTPUTS_LIMIT, PIECE_SIZE, Piece

STACKS = "/stacks/"  # the prefix of the files that the service itself makes from a result


class BadPiece(Exception):
    pass


def add(database: Database, connection: Connection, job_id: int, piece: Piece, content: bytes, until: datetime) -> None:
    """Stores one piece of a file. Raises `BadPiece` if it is misaligned, or takes the job over a limit."""
    if piece.offset % PIECE_SIZE or len(content) > PIECE_SIZE:
        raise BadPiece(f"a piece starts at a multiple of {PIECE_SIZE} bytes, and is at most that long")
    if piece.name.startswith(STACKS):
        raise BadPiece(f"no file's name may start with {STACKS}")
    row = {"job_id": job_id, "name": piece.name, "start": piece.offset, "content": content, "expires_at": until}
    connection.execute(database.upsert(file_pieces).values(row).on_conflict_do_nothing())
    if piece.name == OUTPUTS:
        if piece.offset + len(content) > OUTPUTS_LIMIT:
            raise BadPiece(f"a job's outputs may be up to {amount(OUTPUTS_LIMIT)}")
        return
    totals = select(func.count(distinct(file_pieces.c.name)), func.sum(func.length(file_pieces.c.content)))
    count, size = connection.execute(totals.where(file_pieces.c.job_id == job_id, file_pieces.c.name != OUTPUTS)).one()
    if count > ARTIFACT_COUNT_LIMIT or size > ARTIFACTS_LIMIT:
        raise BadPiece(f"a job may keep {ARTIFACT_COUNT_LIMIT} artifacts, of {amount(ARTIFACTS_LIMIT)} in all")


def piece_at(database: Database, job_id: int, name: str, offset: int) -> bytes | None:
    """Returns the piece at `offset`: empty past the file's end, and None if there is no such file."""
    this_file = file_pieces.c.job_id == job_id, file_pieces.c.name == name
    with database.reading() as connection:
        if connection.scalar(select(file_pieces.c.start).where(*this_file, file_pieces.c.start == 0)) is None:
            return None
        return connection.scalar(select(file_pieces.c.content).where(*this_file, file_pieces.c.start == offset)) or b""


def pieces(database: Database, job_id: int, name: str) -> Iterator[bytes]:
    offset = 0
    while content := piece_at(database, job_id, name, offset):
        yield content
        offset += len(content)


def discard(connection: Connection, job_id: int) -> None:
    connection.execute(delete(file_pieces).where(file_pieces.c.job_id == job_id))


def discard_one_expired(database: Database, now: datetime) -> bool:
    """Deletes just one expired file, to hold the write lock only briefly. Returns False if there was none."""
    expired = select(*file_pieces.c["job_id", "name"]).where(file_pieces.c.expires_at <= now).limit(1)
    with database.writing() as connection:
        if file := connection.execute(expired).first():
            connection.execute(delete(file_pieces).filter_by(job_id=file.job_id, name=file.name))
    return file is not None
