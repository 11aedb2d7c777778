"""Job logs. One that outgrows the limit keeps its start and its end."""

from sqlalchemy import Connection, delete, func, insert, select

from bot.store.database import Database
from bot.store.tables import log_chunks
from runners.protocol import LOG_LIMIT, LogChunk

_END = log_chunks.c.start + func.length(log_chunks.c.content)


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
    query = select(log_chunks).where(log_chunks.c.job_id == job_id).order_by(log_chunks.c.lease, log_chunks.c.start)
    parts: list[bytes] = []
    lease, end = None, 0
    with database.reading() as connection:
        for chunk in connection.execute(query):
            if chunk.lease != lease:
                parts += [b"\n[the job starts again on another runner]\n"] if parts else []
                lease, end = chunk.lease, 0
            if chunk.start > end:
                parts.append(f"\n[{chunk.start - end:,} bytes left out]\n".encode())
            parts.append(chunk.content)
            end = chunk.start + len(chunk.content)
    return b"".join(parts).decode(errors="replace")
