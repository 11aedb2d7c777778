"""Stores what webhooks tell. It is the service's hottest path, so its statements are built once."""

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

# A webhook during a pass may be one of many, so the next pass waits this long, and a burst costs few of them.
BURST_REST = timedelta(seconds=2)

_IS_KEYED = (subjects.c.repository_id == bindparam("home")) & (subjects.c.number == bindparam("key"))
_DELIVER = insert(inbox).values(subject_id=select(subjects.c.id).where(_IS_KEYED).scalar_subquery())
_ANNOUNCE = update(subjects).where(_IS_KEYED)


def _rest(now: ColumnElement[datetime], until: ColumnElement[datetime]) -> dict[str, Any]:
    return {"rests_until": case((subjects.c.leased_until > now, until), else_=subjects.c.rests_until)}


def _news(hint: WebhookEvent) -> dict[str, Any]:
    return {"remark": to_jsonable_python(hint.remark), "sighting": to_jsonable_python(hint.sighting)}


class WebhookInbox:
    def __init__(self, database: Database, clock: Clock, known: Repositories) -> None:
        self._database = database
        self._clock = clock
        self._repositories = known
        self._marking = marking(database.upsert, **_rest(NOW, bindparam("rest_ends", type_=UtcDateTime)))

    def receive(self, hint: WebhookEvent) -> bool:
        """Returns once it is committed: False if the repository is one that has been removed."""
        with self._database.writing() as connection:
            now, base_moved = self._clock(), self._moves_a_base(connection, hint)
            is_present = self._repositories.hear_in(connection, hint.repository, sweep_now=base_moved)
            if hint.passed_sha:
                there = subjects.c.repository_id == hint.repository.id
                wake(connection, there & (subjects.c.open_head_sha == hint.passed_sha) & ~subjects.c.is_ready, now)
            if hint.check:
                self._receive_check(connection, hint, hint.check, now)
            if (which := hint.ref or hint.number) is not None:
                self._hand_over(connection, hint, key_of(hint.repository, which), now)
        return is_present

    def _hand_over(self, connection: Connection, hint: WebhookEvent, key: dict[str, Any], now: datetime) -> None:
        connection.execute(self._marking, key | {"now": now, "rest_ends": now + BURST_REST})
        row = {"home": hint.repository.id, "key": key["number"]}
        if hint.sighting and not hint.ref:
            connection.execute(_ANNOUNCE, row | {"announced_sha": hint.sighting.sha})
        if hint.remark or hint.sighting:
            connection.execute(_DELIVER, row | _news(hint))

    def _receive_check(self, connection: Connection, hint: WebhookEvent, news: CheckEvent, now: datetime) -> None:
        """The bot's own checks are no news, and only their Re-run buttons are its business."""
        here, is_open_there = subjects.c.repository_id == hint.repository.id, subjects.c.open_head_sha == news.sha
        is_foreign = subjects.c.bot_login.is_distinct_from(news.signed_by) if news.signed_by else true()
        # A check can report between the snapshot of a new head and the moment at which that head is recorded.
        is_about_to_be = (subjects.c.announced_sha == news.sha) & subjects.c.due_at.is_not(None)
        moment = literal(now, UtcDateTime)
        changes = marked(moment) | _rest(moment, literal(now + BURST_REST, UtcDateTime))
        change_in_order(connection, subjects, here & (is_open_there | is_about_to_be) & is_foreign, changes)
        if hint.remark:
            clicked = list(connection.scalars(select(subjects.c.id).where(here, is_open_there, ~is_foreign)))
            wake(connection, subjects.c.id.in_(clicked), now)
            for subject_id in clicked:
                connection.execute(insert(inbox).values(subject_id=subject_id, **_news(hint)))

    def _moves_a_base(self, connection: Connection, hint: WebhookEvent) -> bool:
        if hint.pushed_branch is None or hint.pushed_branch == hint.default_branch:
            return hint.pushed_branch is not None
        targets = select(subjects.c.id).where(
            subjects.c.repository_id == hint.repository.id,
            subjects.c.open_head_sha.is_not(None),
            subjects.c.base_ref == hint.pushed_branch,
        )
        return connection.execute(targets.limit(1)).first() is not None
