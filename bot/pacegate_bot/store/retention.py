"""Deletes old job logs and rate-limit readings, in small transactions so that other writers are not blocked."""

from datetime import datetime, timedelta

from sqlalchemy import delete, exists, func, select, tuple_, update

from pacegate_bot.model.builds import State
from pacegate_bot.store.database import Database
from pacegate_bot.store.tables import builds, jobs, log_chunks, rate_limits

_LOGS_AT_ONCE = 100
_CHUNKS_AT_ONCE = 200
_RATE_LIMITS_KEPT = timedelta(days=1)  # an installation that is silent for so long is gone


def remove_old(database: Database, now: datetime, keep_logs: timedelta) -> bool:
    """Deletes one batch. Returns True if more may be left."""
    database.write(delete(rate_limits).where(rate_limits.c.seen_at < now - _RATE_LIMITS_KEPT))
    job_ids = _with_old_logs(database, now, keep_logs)
    for job_id in job_ids:
        _remove_log(database, job_id, now)
    return len(job_ids) == _LOGS_AT_ONCE


def _with_old_logs(database: Database, now: datetime, keep_logs: timedelta) -> list[int]:
    # A cancelled job has no `ended_at`.
    last_active = func.coalesce(jobs.c.ended_at, jobs.c.metered_until, builds.c.created_at)
    old = select(jobs.c.id).join_from(jobs, builds)
    old = old.where(
        builds.c.created_at <= now - keep_logs,
        exists().where(log_chunks.c.job_id == jobs.c.id),
        jobs.c.state.in_([state for state in State if not state.is_active]),
        last_active <= now - keep_logs,
    )
    with database.reading() as connection:
        return list(connection.scalars(old.limit(_LOGS_AT_ONCE)))


def _remove_log(database: Database, job_id: int, now: datetime) -> None:
    own, position = log_chunks.c.job_id == job_id, log_chunks.c["lease", "start"]
    some = delete(log_chunks).where(own, tuple_(*position).in_(select(*position).where(own).limit(_CHUNKS_AT_ONCE)))
    noted = update(jobs).where(jobs.c.id == job_id, jobs.c.log_removed_at.is_(None)).values(log_removed_at=now)
    while True:
        with database.writing() as connection:
            connection.execute(noted)
            if connection.execute(some).rowcount < _CHUNKS_AT_ONCE:
                return
