"""Picks a runner's next job, and computes each queued job's position.

Queued jobs form one first-in, first-out queue per repository, author and demand (the runner that they need).
`model.fairness` orders the heads of those queues. If the next job needs more GPUs than a runner has free, one runner
reserves it and takes nothing else until it fits. Otherwise small jobs would starve it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select, tuple_, update

from pacegate_bot.model.builds import State
from pacegate_bot.model.fairness import WHOLE_REPOSITORY, Usage, WaitingJob, fair_order, rounded_position
from pacegate_bot.model.scopes import covers
from pacegate_bot.store.database import Database
from pacegate_bot.store.runners import scoped_offers
from pacegate_bot.store.tables import jobs, repositories, turns
from pacegate_runner.devices import fits, gpus_for
from pacegate_runner.protocol import Demand, Offer

_RESERVATION = timedelta(seconds=60)
_IS_QUEUED = jobs.c.state == State.QUEUED
_QUEUE_KEY = jobs.c["repository_id", "author", "demand"]
_OTHER = jobs.alias()
_SAME_IS_RUNNING = select(_OTHER).where(_OTHER.c.identity == jobs.c.identity, _OTHER.c.state == State.RUNNING).exists()
_WILL_REUSE = (jobs.c.spec["side"].as_string() == "base") & _SAME_IS_RUNNING

_demand = lru_cache(1024)(Demand.model_validate_json)


def candidates(connection: Connection, offer: Offer, is_served: ColumnElement[bool]) -> list[WaitingJob]:
    """Returns the head of each queue that this runner fits and serves, in fair order."""
    firsts = select(func.min(jobs.c.id), *_QUEUE_KEY).where(_IS_QUEUED).group_by(jobs.c.demand, *_QUEUE_KEY[:2])
    waiting = [WaitingJob(*row) for row in connection.execute(firsts) if fits(_demand(row.demand), offer)]
    names = _names(connection, waiting, is_served)
    waiting = [job for job in waiting if job.repository_id in names]
    return fair_order(waiting, _usage(connection, waiting)) if len(waiting) > 1 else waiting


def next_job(connection: Connection, due: Iterable[WaitingJob], offer: Offer, now: datetime) -> Row[Any] | None:
    """Locks and returns the first candidate that can start now. None if there is none, or the runner reserves one."""
    for first in due:
        oldest = select(jobs).where(_IS_QUEUED, *_same_queue(first), ~_WILL_REUSE).order_by(jobs.c.id).limit(1)
        if job := connection.execute(oldest.with_for_update(of=jobs, key_share=True, skip_locked=True)).first():
            if offer.free is None or gpus_for(_demand(job.demand), offer) <= offer.free:
                return job
            if _reserve(connection, job, offer, now):
                return None
    return None


def _same_queue(job: WaitingJob) -> list[ColumnElement[bool]]:
    return [column == getattr(job, column.name) for column in _QUEUE_KEY]


def _reserve(connection: Connection, job: Row[Any], offer: Offer, now: datetime) -> bool:
    """Takes or renews this runner's reservation of a job. Returns False if another runner has it."""
    remaining = job.held_until - now if job.held_until else timedelta(0)
    if remaining > timedelta(0) and job.held_by != offer.instance:
        return False
    if remaining < _RESERVATION / 2:
        reserved = {"held_by": offer.instance, "held_until": now + _RESERVATION}
        connection.execute(update(jobs).where(jobs.c.id == job.id).values(reserved))
    return True


def record_start(database: Database, connection: Connection, job: Row[Any]) -> None:
    serial = (connection.scalar(select(func.max(turns.c.serial))) or 0) + 1
    for author in (WHOLE_REPOSITORY, job.author):
        new = database.upsert(turns).values(repository_id=job.repository_id, author=author, serial=serial)
        connection.execute(new.on_conflict_do_update(index_elements=turns.primary_key, set_={"serial": serial}))


def changed_positions(connection: Connection, is_served: ColumnElement[bool]) -> dict[int, int | None]:
    """Returns the positions that changed, by job id. A position counts only jobs that compete for the same runners."""
    rows = connection.execute(select(jobs.c.id, *_QUEUE_KEY, jobs.c.place).where(_IS_QUEUED)).all()
    waiting = [WaitingJob(*row[:-1]) for row in rows]
    online, names = scoped_offers(connection), _names(connection, waiting, is_served)

    @cache
    def runners_for(repository_id: int, demand: str) -> frozenset[int]:
        return frozenset(
            index
            for index, (offer, patterns) in enumerate(online)
            if repository_id in names and covers(patterns, names[repository_id]) and fits(_demand(demand), offer)
        )

    seen, positions = Counter[frozenset[int]](), {}
    for job in fair_order(waiting, _usage(connection, waiting)) if waiting else ():
        own = runners_for(job.repository_id, job.demand)
        seen[own] += 1
        positions[job.job_id] = rounded_position(sum(count for others, count in seen.items() if others & own)) or None
    return {row.id: positions[row.id] for row in rows if positions[row.id] != row.place}


def _names(connection: Connection, waiting: Sequence[WaitingJob], is_served: ColumnElement[bool]) -> dict[int, str]:
    """Returns the names, by id, of these jobs' repositories that are served."""
    theirs = repositories.c.id.in_({job.repository_id for job in waiting})
    rows = connection.execute(select(*repositories.c["id", "full_name"]).where(theirs, is_served)) if waiting else ()
    return {row.id: row.full_name for row in rows}


def _usage(connection: Connection, waiting: Sequence[WaitingJob]) -> Usage:
    running = Counter[tuple[int, str]]()
    counts = (
        select(*_QUEUE_KEY[:2], func.count().label("jobs"))
        .where(jobs.c.state == State.RUNNING)
        .group_by(*_QUEUE_KEY[:2])
    )
    for row in connection.execute(counts):
        running.update({(row.repository_id, author): row.jobs for author in (row.author, WHOLE_REPOSITORY)})
    whose = {(job.repository_id, author) for job in waiting for author in (job.author, WHOLE_REPOSITORY)}
    last = connection.execute(select(turns).where(tuple_(turns.c.repository_id, turns.c.author).in_(whose)))
    return Usage(running, {(row.repository_id, row.author): row.serial for row in last})
