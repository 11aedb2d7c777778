"""The mail's outbox. A letter stays until the server has taken it, or has refused it for good."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, select, update

from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.mail import OutgoingMail
from pacegate_bot.store.database import Database, LeaseLost, from_row
from pacegate_bot.store.tables import mail_letters, repositories

LEASE = timedelta(minutes=20)  # twice the longest wait for an answer of the server


@dataclass(frozen=True)
class LeasedMail:
    id: int
    repository: Repository
    letter: OutgoingMail
    attempts: int  # this one included; also the lease's counter


def _row_of(held: LeasedMail) -> ColumnElement[bool]:
    """SQLite gives the id of a deleted row to the next."""
    mail, columns = held.letter, mail_letters.c
    return (columns.id == held.id) & (columns.message_id == mail.message_id) & (columns.recipient == mail.recipient)


class MailOutbox:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def claim(self) -> LeasedMail | None:
        """Only the first of those that wait for one thread and one address, which keeps the thread's order."""
        now, earlier = self._clock(), mail_letters.alias()
        in_line = (earlier.c[name] == mail_letters.c[name] for name in ("repository_id", "thread", "recipient"))
        due = (
            select(
                repositories,
                mail_letters.c.id.label("letter_id"),
                *mail_letters.c["recipient", "message_id", "content", "attempts"],
            )
            .join_from(mail_letters, repositories)
            .where(mail_letters.c.due_at <= now, ~exists().where(*in_line, earlier.c.id < mail_letters.c.id))
            .order_by(mail_letters.c.due_at, mail_letters.c.id)
            .limit(1)
        )
        with self._database.reading() as connection:
            if connection.execute(due).first() is None:
                return None
        with self._database.writing() as connection:
            if (row := connection.execute(due.with_for_update(of=mail_letters, skip_locked=True)).first()) is None:
                return None
            held = LeasedMail(row.letter_id, from_row(Repository, row), from_row(OutgoingMail, row), row.attempts + 1)
            taken = update(mail_letters).where(_row_of(held))
            connection.execute(taken.values(attempts=held.attempts, due_at=now + LEASE))
        return held

    def renew(self, held: LeasedMail) -> None:
        self.postpone(held, self._clock() + LEASE)

    def postpone(self, held: LeasedMail, until: datetime) -> None:
        still_held = update(mail_letters).where(_row_of(held), mail_letters.c.attempts == held.attempts)
        with self._database.writing() as connection:
            if connection.execute(still_held.values(due_at=until)).rowcount != 1:
                raise LeaseLost(held.letter.message_id)

    def remove(self, held: LeasedMail) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(mail_letters).where(_row_of(held)))
