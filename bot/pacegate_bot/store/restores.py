"""Records that the database was restored from a backup, and discards pending work that is no longer safe.

The records are rows of the `chores` table, each a name with a time.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from pacegate_bot.model.effects import Amend, Reassign, Relabel, RequestReviews
from pacegate_bot.store.database import Database
from pacegate_bot.store.tables import builds, chores, jobs, mail_news, mail_switches, outbox
from pacegate_bot.store.work_queue import Claim, update_leased

HEARTBEAT = "heartbeat"
REQUEST = "restore-request"

_RESTORED = "restored"
# How many ids to skip for each second between the backup and the restore: more than can have been used.
_IDS_A_SECOND = {builds.name: 1, jobs.name: 20}
_EDITS = (Amend.kind, Reassign.kind, Relabel.kind, RequestReviews.kind)
_SKIP = "skip-ids-of-"  # with a table's name, until that table gets its next row


@dataclass(frozen=True)
class RestoreState:
    restored_at: datetime | None
    heartbeat: datetime | None  # the last time that a worker was alive
    is_requested: bool  # `pacegate restore` has run, and no worker has since


def request(connection: Connection, made_at: datetime) -> None:
    """Marks a restore for the first worker to complete, because the old service may run until the new one starts."""
    connection.execute(delete(chores).where(chores.c.name == REQUEST))
    connection.execute(insert(chores).values(name=REQUEST, due_at=made_at))


def fresh_id(connection: Connection, table: Table) -> dict[str, int]:
    """Returns an explicit id for the first build or job after a restore, or else {} so that the database chooses.

    The id skips those that the lost builds and jobs may have had: comments link to them, and a runner may still report
    one.
    """
    taken = delete(chores).where(chores.c.name == _SKIP + table.name).returning(chores.c.due_at)
    if (restored_at := connection.scalar(taken)) is None:
        return {}
    last_built = connection.scalar(select(func.max(builds.c.created_at)).where(builds.c.created_at < restored_at))
    lost_time = restored_at - last_built if last_built else timedelta(days=1)
    last_id = connection.scalar(select(func.max(table.c.id))) or 0
    new_id = ((last_id + int(lost_time.total_seconds()) * _IDS_A_SECOND[table.name]) // 1000 + 1) * 1000
    if connection.dialect.name == "postgresql":  # SQLite goes on after the highest id by itself
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), new_id)))
    return {"id": new_id}


class Restores:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self) -> RestoreState:
        wanted = select(chores.c.name, chores.c.due_at).where(chores.c.name.in_([_RESTORED, HEARTBEAT, REQUEST]))
        times = {row.name: row.due_at for row in self._database.rows(wanted)}
        return RestoreState(times.get(_RESTORED), times.get(HEARTBEAT), REQUEST in times)

    def beat(self, now: datetime) -> None:
        with self._database.writing() as connection:
            self._advance(connection, HEARTBEAT, now)

    def note(self, restored_at: datetime) -> None:
        """Records a restore. Mail restarts as if just enabled, since there is no record of what was sent meanwhile."""
        with self._database.writing() as connection:
            for name in (_RESTORED, *(_SKIP + table for table in _IDS_A_SECOND)):
                self._advance(connection, name, restored_at)
            connection.execute(delete(chores).where(chores.c.name == REQUEST))
            connection.execute(delete(mail_switches))
            is_waiting = mail_news.c.news.is_not(None) & mail_news.c.is_mended
            connection.execute(update(mail_news).where(is_waiting).values(news=None))

    def drop_waiting_edits(self, claim: Claim) -> None:
        """Drops edits that were pending in the backup. They may have been made since, and undone by a person."""
        own = outbox.c.subject_id == claim.subject_id
        with self._database.writing() as connection:
            update_leased(connection, claim)
            waiting = connection.execute(select(outbox).where(own, outbox.c.write.is_not(None)))
            ids = [row.id for row in waiting if row.write["kind"] in _EDITS and not row.write.get("lapses")]
            connection.execute(update(outbox).where(outbox.c.id.in_(ids)).values(write=None))

    def _advance(self, connection: Connection, name: str, at: datetime) -> None:
        new = self._database.upsert(chores).values(name=name, due_at=at)
        is_later = chores.c.due_at < at
        connection.execute(new.on_conflict_do_update(index_elements=["name"], set_={"due_at": at}, where=is_later))
