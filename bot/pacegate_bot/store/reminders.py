"""Limits how many reminders, stale warnings and closings a repository gets per day.

A reconcile requests a nudge for a given time. A sweep grants those that are due, oldest first, up to the daily limit,
and wakes their subjects to post them.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select, update

from pacegate_bot.model.facts import Repository
from pacegate_bot.model.waiting_on import Nudge, NudgeKind
from pacegate_bot.store.database import Database, StorePart
from pacegate_bot.store.tables import nudges, subjects
from pacegate_bot.store.work_queue import Claim, wake

_DAY = timedelta(days=1)


def load(connection: Connection, subject_id: int) -> tuple[dict[NudgeKind, Nudge], dict[NudgeKind, datetime]]:
    """Returns a subject's requested nudges, and when each kind was last granted."""
    rows = connection.execute(select(nudges).filter_by(subject_id=subject_id)).all()
    return (
        {NudgeKind(row.kind): Nudge(row.due_at, row.per_day) for row in rows if row.due_at},
        {NudgeKind(row.kind): row.granted_at for row in rows if row.granted_at},
    )


def ask(database: Database, connection: Connection, claim: Claim, wanted: Mapping[NudgeKind, Nudge]) -> None:
    connection.execute(update(nudges).filter_by(subject_id=claim.subject_id).values(due_at=None))
    for kind, nudge in wanted.items():
        request = {"due_at": nudge.at, "per_day": nudge.per_day}
        new = database.upsert(nudges).values(
            subject_id=claim.subject_id, kind=kind, repository_id=claim.repository.id, **request
        )
        connection.execute(new.on_conflict_do_update(index_elements=["subject_id", "kind"], set_=request))


class Nudges(StorePart):
    def grant(self, repository: Repository) -> None:
        for kind in NudgeKind:
            self._grant(repository, kind, self._clock())

    def _grant(self, repository: Repository, kind: NudgeKind, now: datetime) -> None:
        these = (nudges.c.repository_id == repository.id) & (nudges.c.kind == kind)
        due = select(nudges).where(these, nudges.c.due_at <= now).order_by(nudges.c.due_at, nudges.c.subject_id)
        with self._database.reading() as connection:
            if (first := connection.execute(due.limit(1)).first()) is None:
                return
            spent = connection.scalar(select(func.count()).where(these, nudges.c.granted_at > now - _DAY)) or 0
            chosen = [row.subject_id for row in connection.execute(due.limit(max(first.per_day - spent, 0)))]
        if chosen:
            with self._database.writing() as connection:
                # Lock the subjects first, in the same order as a reconcile does.
                wake(connection, subjects.c.id.in_(chosen), now, is_routine=True)
                still_due = update(nudges).where(these, nudges.c.subject_id.in_(chosen), nudges.c.due_at <= now)
                connection.execute(still_due.values(due_at=None, granted_at=now))
