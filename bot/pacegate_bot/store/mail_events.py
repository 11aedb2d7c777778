"""News that waits to be turned into letters, and the keys of what has been."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Branch, Repository
from pacegate_bot.model.mail import MAIL_WORK, STATES, MailEvent, MailKind, OutgoingMail, SentEvent, Switch
from pacegate_bot.store.database import Database, from_row
from pacegate_bot.store.tables import mail_letters, mail_news, mail_switches
from pacegate_bot.store.work_queue import Claim, hold, mark

_REMEMBERED = timedelta(days=30)
_NEWS = TypeAdapter(MailEvent)


@dataclass(frozen=True)
class PendingEvents:
    id: int
    news: MailEvent
    stored_at: datetime


def _in_thread(repository: Repository, thread: str) -> ColumnElement[bool]:
    return (mail_news.c.repository_id == repository.id) & (mail_news.c.thread == thread)


def _columns(news: MailEvent) -> dict[str, Any]:
    return {"key": news.key, "kind": news.kind, "at": news.at, "news": _NEWS.dump_python(news, mode="json")}


class MailEventStore:
    """Whoever changes a repository's news first locks its row of mail work, so that they take turns."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def hear(self, repository: Repository, news: MailEvent) -> None:
        """From a webhook, which knows more than a pass that found the same news first, and so takes its place."""
        here, is_same = _in_thread(repository, news.thread), mail_news.c.key == news.key
        could_be = is_same
        if news.kind in (
            MailKind.CLOSED,
            MailKind.REOPENED,
        ):  # a pass cannot know their keys, only that they lie behind it
            could_be |= mail_news.c.is_mended & (mail_news.c.kind == news.kind) & (mail_news.c.at >= news.at)
        with self._database.writing() as connection:
            mark(self._database, connection, repository, MAIL_WORK, self._clock())
            earlier = select(mail_news).where(here, could_be).order_by(is_same.desc(), mail_news.c.at)
            if (row := connection.execute(earlier).first()) is None:
                self._add(connection, repository, news.thread, _columns(news))
            elif row.is_mended:
                changes = _columns(news) | {"is_mended": False} | ({} if row.news else {"news": None})
                connection.execute(update(mail_news).where(mail_news.c.id == row.id).values(changes))

    def mend(
        self,
        repository: Repository,
        thread: str,
        told: Sequence[SentEvent],
        news: Sequence[MailEvent],
        unspoken: Sequence[SentEvent],
    ) -> None:
        """`told` is what the gaps were found against. A change of state that was heard since then may be the same."""
        with self._database.writing() as connection:
            if news:
                mark(self._database, connection, repository, MAIL_WORK, self._clock())
            heard = {each.kind for each in set(self._told(connection, repository, thread)) - set(told)}
            for each in news:
                if each.kind not in heard.intersection(STATES):
                    self._add(connection, repository, thread, _columns(each) | {"is_mended": True})
            for silent in unspoken:
                self._add(connection, repository, thread, asdict(silent))

    def _add(self, connection: Connection, repository: Repository, thread: str, columns: dict[str, Any]) -> None:
        place = {"repository_id": repository.id, "thread": thread, "stored_at": self._clock()}
        connection.execute(self._database.upsert(mail_news).values(**place, **columns).on_conflict_do_nothing())

    def told(self, repository: Repository, thread: str) -> list[SentEvent]:
        with self._database.reading() as connection:
            return self._told(connection, repository, thread)

    def _told(self, connection: Connection, repository: Repository, thread: str) -> list[SentEvent]:
        rows = select(*mail_news.c["key", "kind", "at"]).where(_in_thread(repository, thread)).order_by(mail_news.c.id)
        return [SentEvent(row.key, MailKind(row.kind), row.at) for row in connection.execute(rows)]

    def waiting(self, repository: Repository) -> list[PendingEvents]:
        rows = select(mail_news).where(mail_news.c.repository_id == repository.id, mail_news.c.news.is_not(None))
        with self._database.reading() as connection:
            return [
                PendingEvents(row.id, _NEWS.validate_python(row.news), row.stored_at)
                for row in connection.execute(rows)
            ]

    def settle(self, claim: Claim, waiting: PendingEvents, letters: Sequence[OutgoingMail]) -> None:
        """The news turns into its letters, which may be none, and only its key stays."""
        place = {"repository_id": claim.repository.id, "thread": waiting.news.thread, "due_at": self._clock()}
        with self._database.writing() as connection:
            hold(connection, claim)
            connection.execute(update(mail_news).where(mail_news.c.id == waiting.id).values(news=None))
            for mail in letters:
                connection.execute(insert(mail_letters).values(**place, **asdict(mail)))

    def switch(self, repository: Repository) -> Switch | None:
        with self._database.reading() as connection:
            row = connection.execute(
                select(mail_switches).where(mail_switches.c.repository_id == repository.id)
            ).first()
        return from_row(Switch, row) if row else None

    def switch_on(self, repository: Repository, tip: str) -> Switch:
        switch = Switch(self._clock(), tip, self._clock())
        new = self._database.upsert(mail_switches).values(repository_id=repository.id, **asdict(switch))
        with self._database.writing() as connection:
            connection.execute(new.on_conflict_do_nothing())
        return switch

    def note_tip(self, repository: Repository, branch: Branch) -> None:
        this = update(mail_switches).where(mail_switches.c.repository_id == repository.id)
        with self._database.writing() as connection:
            connection.execute(this.values(tip=branch.sha, tip_seen_at=self._clock()))

    def switch_off(self, repository: Repository | None = None) -> None:
        """Without a repository, for all."""
        which = [mail_switches.c.repository_id == repository.id] if repository else []
        with self._database.writing() as connection:
            connection.execute(delete(mail_switches).where(*which))

    def forget_old(self) -> None:
        """Whether a pull request or issue was last open or closed is kept, since it may lie still for years."""
        is_old = mail_news.c.stored_at < self._clock() - _REMEMBERED
        with self._database.writing() as connection:
            connection.execute(delete(mail_news).where(is_old, mail_news.c.kind.not_in(STATES)))
            connection.execute(update(mail_news).where(is_old, mail_news.c.news.is_not(None)).values(news=None))
