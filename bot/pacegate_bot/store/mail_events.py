"""Stores mail events until they are rendered, and then their keys, so that nothing is mailed twice.

An event arrives by webhook, or is inferred by a reconcile or sweep that finds it missing (`is_mended`). The two can
race. The webhook's version has more detail and replaces the inferred one, but is not mailed if that one already was.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from pacegate_bot.model.facts import Branch, Repository
from pacegate_bot.model.mail import MAIL_WORK, STATES, MailEvent, MailKind, MailSwitch, OutgoingMail, SentEvent
from pacegate_bot.store.database import StorePart, from_row
from pacegate_bot.store.tables import mail_letters, mail_news, mail_switches
from pacegate_bot.store.work_queue import Claim, mark, update_leased

_REMEMBERED = timedelta(days=30)
_EVENT = TypeAdapter(MailEvent)


@dataclass(frozen=True)
class PendingEvent:
    id: int
    event: MailEvent
    stored_at: datetime


def _in_thread(repository: Repository, thread: str) -> ColumnElement[bool]:
    return (mail_news.c.repository_id == repository.id) & (mail_news.c.thread == thread)


def _columns(event: MailEvent) -> dict[str, Any]:
    return {"key": event.key, "kind": event.kind, "at": event.at, "news": _EVENT.dump_python(event, mode="json")}


class MailEventStore(StorePart):
    """Stores mail events. Adding one to be mailed first locks the repository's mail row, so writers take turns."""

    def add_from_webhook(self, repository: Repository, event: MailEvent) -> None:
        """Stores an event from a webhook, replacing the same event if it was inferred earlier."""
        here, is_same = _in_thread(repository, event.thread), mail_news.c.key == event.key
        could_be = is_same
        if event.kind in (MailKind.CLOSED, MailKind.REOPENED):  # an inferred one has another key and a later time
            could_be |= mail_news.c.is_mended & (mail_news.c.kind == event.kind) & (mail_news.c.at >= event.at)
        with self._database.writing() as connection:
            mark(self._database, connection, repository, MAIL_WORK, self._clock())
            earlier = select(mail_news).where(here, could_be).order_by(is_same.desc(), mail_news.c.at)
            if (row := connection.execute(earlier).first()) is None:
                self._add(connection, repository, event.thread, _columns(event))
            elif row.is_mended:
                changes = _columns(event) | {"is_mended": False} | ({} if row.news else {"news": None})
                connection.execute(update(mail_news).where(mail_news.c.id == row.id).values(changes))

    def add_missed(
        self,
        repository: Repository,
        thread: str,
        known: Sequence[SentEvent],
        events: Sequence[MailEvent],
        unmailed: Sequence[SentEvent],
    ) -> None:
        """Stores inferred events, and the keys of `unmailed`. Skips state changes stored since `known` was read."""
        with self._database.writing() as connection:
            if events:
                mark(self._database, connection, repository, MAIL_WORK, self._clock())
            arrived = {each.kind for each in set(self._known(connection, repository, thread)) - set(known)}
            for each in events:
                if each.kind not in arrived.intersection(STATES):
                    self._add(connection, repository, thread, _columns(each) | {"is_mended": True})
            for silent in unmailed:
                self._add(connection, repository, thread, asdict(silent))

    def _add(self, connection: Connection, repository: Repository, thread: str, columns: dict[str, Any]) -> None:
        place = {"repository_id": repository.id, "thread": thread, "stored_at": self._clock()}
        connection.execute(self._database.upsert(mail_news).values(**place, **columns).on_conflict_do_nothing())

    def known(self, repository: Repository, thread: str) -> list[SentEvent]:
        with self._database.reading() as connection:
            return self._known(connection, repository, thread)

    def _known(self, connection: Connection, repository: Repository, thread: str) -> list[SentEvent]:
        rows = select(*mail_news.c["key", "kind", "at"]).where(_in_thread(repository, thread)).order_by(mail_news.c.id)
        return [SentEvent(row.key, MailKind(row.kind), row.at) for row in connection.execute(rows)]

    def waiting(self, repository: Repository) -> list[PendingEvent]:
        rows = select(mail_news).where(mail_news.c.repository_id == repository.id, mail_news.c.news.is_not(None))
        found = self._database.rows(rows)
        return [PendingEvent(row.id, _EVENT.validate_python(row.news), row.stored_at) for row in found]

    def queue_mails(self, claim: Claim, waiting: PendingEvent, mails: Sequence[OutgoingMail]) -> None:
        """Replaces a pending event with its outgoing mails, if any. Only its key remains."""
        place = {"repository_id": claim.repository.id, "thread": waiting.event.thread, "due_at": self._clock()}
        with self._database.writing() as connection:
            update_leased(connection, claim)
            connection.execute(update(mail_news).where(mail_news.c.id == waiting.id).values(news=None))
            for mail in mails:
                connection.execute(insert(mail_letters).values(**place, **asdict(mail)))

    def switch(self, repository: Repository) -> MailSwitch | None:
        row = self._database.first(select(mail_switches).where(mail_switches.c.repository_id == repository.id))
        return from_row(MailSwitch, row) if row else None

    def switch_on(self, repository: Repository, tip: str) -> MailSwitch:
        switch = MailSwitch(self._clock(), tip, self._clock())
        new = self._database.upsert(mail_switches).values(repository_id=repository.id, **asdict(switch))
        self._database.write(new.on_conflict_do_nothing())
        return switch

    def note_tip(self, repository: Repository, branch: Branch) -> None:
        this = update(mail_switches).where(mail_switches.c.repository_id == repository.id)
        self._database.write(this.values(tip=branch.sha, tip_seen_at=self._clock()))

    def switch_off(self, repository: Repository | None = None) -> None:
        """Records that mail is off for a repository, or for all if none is given."""
        which = [mail_switches.c.repository_id == repository.id] if repository else []
        self._database.write(delete(mail_switches).where(*which))

    def forget_old(self) -> None:
        """Deletes old events, except opens and closes: a pull request or issue can be idle for years."""
        is_old = mail_news.c.stored_at < self._clock() - _REMEMBERED
        with self._database.writing() as connection:
            connection.execute(delete(mail_news).where(is_old, mail_news.c.kind.not_in(STATES)))
            connection.execute(update(mail_news).where(is_old, mail_news.c.news.is_not(None)).values(news=None))
