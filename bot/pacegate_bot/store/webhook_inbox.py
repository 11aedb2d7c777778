"""Stores a webhook: schedules a reconcile of its subject, and saves any comment or new head in the inbox.

The inbox keeps what a later snapshot cannot show, such as a comment's text before an edit.
"""

from datetime import datetime, timedelta
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, Connection, bindparam, case, insert, literal, select, true, update

from pacegate_bot.model.ci import CheckEvent
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import WebhookEvent
from pacegate_bot.store.database import Database, change_in_order
from pacegate_bot.store.repositories import Repositories
from pacegate_bot.store.tables import UtcDateTime, inbox, subjects
from pacegate_bot.store.work_queue import NOW, key_of, marked, marking, wake

# A webhook during a reconcile delays the next one by this long, so that a burst of them causes few reconciles.
BURST_DELAY = timedelta(seconds=2)

_IS_KEYED = (subjects.c.repository_id == bindparam("home")) & (subjects.c.number == bindparam("key"))
_DELIVER = insert(inbox).values(subject_id=select(subjects.c.id).where(_IS_KEYED).scalar_subquery())
_ANNOUNCE = update(subjects).where(_IS_KEYED)


def _delayed(now: ColumnElement[datetime], until: ColumnElement[datetime]) -> dict[str, Any]:
    return {"rests_until": case((subjects.c.leased_until > now, until), else_=subjects.c.rests_until)}


def _inbox_columns(event: WebhookEvent) -> dict[str, Any]:
    return {"remark": to_jsonable_python(event.remark), "sighting": to_jsonable_python(event.sighting)}


class WebhookInbox:
    def __init__(self, database: Database, clock: Clock, known: Repositories) -> None:
        self._database = database
        self._clock = clock
        self._repositories = known
        self._marking = marking(database.upsert, **_delayed(NOW, bindparam("rest_ends", type_=UtcDateTime)))

    def receive(self, event: WebhookEvent) -> bool:
        """Commits the event. Returns False if its repository is marked as uninstalled."""
        with self._database.writing() as connection:
            now, base_moved = self._clock(), self._moves_a_base(connection, event)
            is_present = self._repositories.save_from_webhook(connection, event.repository, sweep_now=base_moved)
            if event.passed_sha:
                there = subjects.c.repository_id == event.repository.id
                wake(connection, there & (subjects.c.open_head_sha == event.passed_sha) & ~subjects.c.is_ready, now)
            if event.check:
                self._receive_check(connection, event, event.check, now)
            if (which := event.ref or event.number) is not None:
                self._store_for_subject(connection, event, key_of(event.repository, which), now)
        return is_present

    def _store_for_subject(
        self, connection: Connection, event: WebhookEvent, key: dict[str, Any], now: datetime
    ) -> None:
        connection.execute(self._marking, key | {"now": now, "rest_ends": now + BURST_DELAY})
        row = {"home": event.repository.id, "key": key["number"]}
        if event.sighting and not event.ref:
            connection.execute(_ANNOUNCE, row | {"announced_sha": event.sighting.sha})
        if event.remark or event.sighting:
            connection.execute(_DELIVER, row | _inbox_columns(event))

    def _receive_check(self, connection: Connection, event: WebhookEvent, check: CheckEvent, now: datetime) -> None:
        """Wakes the pull requests at a check's commit. For the bot's own checks, only a Re-run click does that."""
        here, is_open_there = subjects.c.repository_id == event.repository.id, subjects.c.open_head_sha == check.sha
        is_external = subjects.c.bot_login.is_distinct_from(check.signed_by) if check.signed_by else true()
        # A check can report between the snapshot of a new head and the moment at which that head is recorded.
        is_about_to_be = (subjects.c.announced_sha == check.sha) & subjects.c.due_at.is_not(None)
        moment = literal(now, UtcDateTime)
        changes = marked(moment) | _delayed(moment, literal(now + BURST_DELAY, UtcDateTime))
        change_in_order(connection, subjects, here & (is_open_there | is_about_to_be) & is_external, changes)
        if event.remark:
            clicked = list(connection.scalars(select(subjects.c.id).where(here, is_open_there, ~is_external)))
            wake(connection, subjects.c.id.in_(clicked), now)
            for subject_id in clicked:
                connection.execute(insert(inbox).values(subject_id=subject_id, **_inbox_columns(event)))

    def _moves_a_base(self, connection: Connection, event: WebhookEvent) -> bool:
        if event.pushed_branch is None or event.pushed_branch == event.default_branch:
            return event.pushed_branch is not None
        targets = select(subjects.c.id).where(
            subjects.c.repository_id == event.repository.id,
            subjects.c.open_head_sha.is_not(None),
            subjects.c.base_ref == event.pushed_branch,
        )
        return connection.execute(targets.limit(1)).first() is not None
