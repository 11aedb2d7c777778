"""Schedules each repository's next poll, and stores what its last poll saw."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import Text, cast, func, or_, select, update

from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.polling import PollState
from pacegate_bot.store.database import Database, from_row
from pacegate_bot.store.repositories import MaintenanceSchedule, Repositories, is_unpaused, outside_of
from pacegate_bot.store.tables import chores, repositories

LEASE = timedelta(minutes=1)  # also the wait after a poll that failed

_PREFIX = "poll-"
_STATE = TypeAdapter[PollState | None](PollState | None)


@dataclass(frozen=True)
class Poll:
    repository: Repository
    known_since: datetime
    state: PollState | None


class Polls:
    def __init__(self, database: Database, clock: Clock, known: Repositories) -> None:
        self._database = database
        self._clock = clock
        self._schedule = MaintenanceSchedule(database, clock)
        self._is_served = known.is_served

    def claim(self, paused: Collection[int | None] = ()) -> Poll | None:
        """Leases the most overdue poll to one worker, skipping the installations in `paused`."""
        now, is_its_task = self._clock(), chores.c.name == _PREFIX + cast(repositories.c.id, Text)
        due = (
            select(repositories.c.id)
            .outerjoin(chores, is_its_task)
            .where(or_(chores.c.due_at.is_(None), chores.c.due_at <= now))
            .where(self._is_served, is_unpaused(now), outside_of(paused))
            .order_by(chores.c.due_at.nulls_first(), repositories.c.id)
            .limit(1)
        )
        while True:
            if (repository_id := self._database.scalar(due)) is None:
                return None
            if self._schedule.claim(f"{_PREFIX}{repository_id}", LEASE):
                break
        with self._database.reading() as connection:
            row = connection.execute(select(repositories).filter_by(id=repository_id)).one()
        return Poll(from_row(Repository, row), row.known_since, _STATE.validate_python(row.poll_state))

    def finish(self, poll: Poll, state: PollState, next_in: timedelta) -> None:
        this = update(repositories).filter_by(id=poll.repository.id)
        self._database.write(this.values(poll_state=to_jsonable_python(state)))
        self._schedule.schedule(f"{_PREFIX}{poll.repository.id}", next_in)

    def sharing_limit_with(self, repository: Repository) -> int:
        """Counts the repositories that are polled on this one's rate limit, including itself."""
        same = repositories.c.installation_id.is_not_distinct_from(repository.installation_id)
        with self._database.reading() as connection:
            return connection.execute(select(func.count()).where(same, self._is_served)).scalar_one()
