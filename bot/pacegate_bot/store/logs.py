"""Stores job logs in chunks. A log over the size limit keeps its start and its end."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select, tuple_

from pacegate_bot.store.database import Database
from pacegate_bot.store.tables import jobs, log_chunks
from pacegate_runner.protocol import LOG_LIMIT, LogChunk

_END = log_chunks.c.start + func.length(log_chunks.c.content)
_POSITION = tuple_(log_chunks.c.lease, log_chunks.c.start)
_AT_ONCE = 64
_INSIDE_A_CHARACTER = bytes(range(0x80, 0xC0))  # in UTF-8


def append(connection: Connection, job_id: int, chunk: LogChunk, limit: int = LOG_LIMIT) -> None:
    if not (content := chunk.text.encode()):
        return
    this_run = log_chunks.c.job_id == job_id, log_chunks.c.lease == chunk.lease
    stored = connection.scalar(select(_END).where(*this_run).order_by(log_chunks.c.start.desc()).limit(1)) or 0
    start, end = max(chunk.offset, stored), chunk.offset + len(content)
    if start >= end:
        return
    unseen = content[start - chunk.offset :]
    connection.execute(insert(log_chunks).values(job_id=job_id, lease=chunk.lease, start=start, content=unseen))
    if end > limit:
        middle = log_chunks.c.start >= limit // 2, _END <= end - limit // 2  # noqa: SIM300
        connection.execute(delete(log_chunks).where(*this_run, *middle))


def read(database: Database, job_id: int) -> str:
    return b"".join(pieces(database, job_id)).decode(errors="replace")


def pieces(database: Database, job_id: int) -> Iterator[bytes]:
    """Yields the whole log. No connection is held between pieces, so a slow reader is harmless."""
    return _pieces_from(database, job_id, (0, 0), is_whole=True)


def tail(database: Database, job_id: int, limit_bytes: int) -> tuple[str, bool]:
    """The end of the log, and whether more precedes it."""
    sizes = select(log_chunks.c.lease, log_chunks.c.start, func.length(log_chunks.c.content)).where(
        log_chunks.c.job_id == job_id
    )
    sizes = sizes.order_by(log_chunks.c.lease.desc(), log_chunks.c.start.desc()).execution_options(yield_per=_AT_ONCE)
    first, size = (0, 0), 0
    with database.reading() as connection, connection.execute(sizes) as backwards:
        for lease, start, length in backwards:
            if (size := size + length) > limit_bytes:
                first = lease, start
                break
    content = b"".join(_pieces_from(database, job_id, first, is_whole=size <= limit_bytes))
    end = content[max(len(content) - limit_bytes, 0) :]
    return end.lstrip(_INSIDE_A_CHARACTER).decode(errors="replace"), len(end) < len(content)


def removed_at(database: Database, job_id: int) -> datetime | None:
    """Returns when retention deleted the log, which distinguishes it from a log that was always empty."""
    return database.scalar(select(jobs.c.log_removed_at).where(jobs.c.id == job_id))


def _pieces_from(database: Database, job_id: int, position: tuple[int, int], *, is_whole: bool) -> Iterator[bytes]:
    in_order = select(log_chunks).where(log_chunks.c.job_id == job_id).order_by(*_POSITION.clauses).limit(_AT_ONCE)
    lease, end = (None, 0) if is_whole else position
    while True:
        chunks = database.rows(in_order.where(_POSITION >= position))  # noqa: SIM300
        for chunk in chunks:
            if chunk.lease != lease:
                if lease is not None:
                    yield b"\n[the job starts again on another runner]\n"
                lease, end = chunk.lease, 0
            if chunk.start > end:
                yield f"\n[{chunk.start - end:,} bytes left out]\n".encode()
            yield chunk.content
            end = chunk.start + len(chunk.content)
            position = chunk.lease, end
        if len(chunks) < _AT_ONCE:
            return
