"""The outgoing mail queue. A mail stays until the SMTP server accepts it or rejects it permanently.

A sender leases a mail by moving its `due_at` forward. If the sender dies, the mail becomes due again.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, select, update

from pacegate_bot.model.facts import Repository
from pacegate_bot.model.mail import OutgoingMail
from pacegate_bot.store.database import LeaseLost, StorePart, from_row
from pacegate_bot.store.tables import mail_letters, repositories

LEASE = timedelta(minutes=20)  # twice the longest wait for an answer of the server


@dataclass(frozen=True)
class LeasedMail:
    id: int
    repository: Repository
    mail: OutgoingMail
    attempts: int  # this one included; also the lease's counter


def _row_of(leased: LeasedMail) -> ColumnElement[bool]:
    """Matches a leased mail's row. The id alone is not enough, since SQLite reuses the ids of deleted rows."""
    mail, columns = leased.mail, mail_letters.c
    return (columns.id == leased.id) & (columns.message_id == mail.message_id) & (columns.recipient == mail.recipient)


class MailOutbox(StorePart):
    def claim(self) -> LeasedMail | None:
        """Leases the next due mail. Only the oldest for each thread and recipient is eligible, to keep the order."""
        now, earlier = self._clock(), mail_letters.alias()
        same_thread = (earlier.c[name] == mail_letters.c[name] for name in ("repository_id", "thread", "recipient"))
        due = (
            select(
                repositories,
                mail_letters.c.id.label("mail_id"),
                *mail_letters.c["recipient", "message_id", "content", "attempts"],
            )
            .join_from(mail_letters, repositories)
            .where(mail_letters.c.due_at <= now, ~exists().where(*same_thread, earlier.c.id < mail_letters.c.id))
            .order_by(mail_letters.c.due_at, mail_letters.c.id)
            .limit(1)
        )
        if self._database.first(due) is None:
            return None
        with self._database.writing() as connection:
            if (row := connection.execute(due.with_for_update(of=mail_letters, skip_locked=True)).first()) is None:
                return None
            leased = LeasedMail(row.mail_id, from_row(Repository, row), from_row(OutgoingMail, row), row.attempts + 1)
            taken = update(mail_letters).where(_row_of(leased))
            connection.execute(taken.values(attempts=leased.attempts, due_at=now + LEASE))
        return leased

    def renew(self, leased: LeasedMail) -> None:
        self.postpone(leased, self._clock() + LEASE)

    def postpone(self, leased: LeasedMail, until: datetime) -> None:
        still_leased = update(mail_letters).where(_row_of(leased), mail_letters.c.attempts == leased.attempts)
        with self._database.writing() as connection:
            if connection.execute(still_leased.values(due_at=until)).rowcount != 1:
                raise LeaseLost(leased.mail.message_id)

    def remove(self, leased: LeasedMail) -> None:
        self._database.write(delete(mail_letters).where(_row_of(leased)))
