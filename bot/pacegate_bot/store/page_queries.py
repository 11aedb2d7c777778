"""The queries behind the web pages. None gets slower as more builds are stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Select, func, select

from pacegate_bot.model.builds import Build, State
from pacegate_bot.model.facts import BRANCH, Repository
from pacegate_bot.model.ledger import CommandRecord, Head
from pacegate_bot.model.merge_queue import QUEUE, Queue
from pacegate_bot.model.summary import Summary
from pacegate_bot.store import builds
from pacegate_bot.store.database import Database, from_row
from pacegate_bot.store.ledgers import SUMMARY, command_from, head_from
from pacegate_bot.store.tables import builds as build_rows
from pacegate_bot.store.tables import (
    entries,
    heads,
    jobs,
    outbox,
    queues,
    repositories,
    runner_tokens,
    runners,
    subjects,
)
from pacegate_runner.protocol import JobSpec, Offer

_QUEUE = TypeAdapter(Queue)


@dataclass(frozen=True)
class KnownRepository:
    repository: Repository
    access_epoch: int


@dataclass(frozen=True)
class PullHistory:
    summary: Summary
    heads: tuple[Head, ...]
    entries: tuple[CommandRecord, ...]
    effect_keys: frozenset[str]
    builds: tuple[Build, ...]
    is_failing: bool  # its reconciles fail, so this may be out of date
    is_gone: bool  # GitHub no longer has it, so reconciling has stopped


@dataclass(frozen=True)
class OnlineRunner:
    offer: Offer
    seen_at: datetime
    serves: Sequence[str]


@dataclass(frozen=True)
class ActiveJob:
    repository_id: int
    number: int
    build_id: int
    spec: JobSpec
    state: State
    created_at: datetime
    place: int | None
    offer: Offer | None


class PageQueries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def repositories(self, *, named: str | None = None, having: int | None = None) -> list[KnownRepository]:
        """Returns the installed repositories, sorted by name. `having` selects the one with that build id."""
        found = select(repositories).where(repositories.c.removed_at.is_(None))
        if named is not None:
            found = found.where(func.lower(repositories.c.full_name) == named.lower())
        if having is not None:
            owner = select(subjects.c.repository_id).join_from(build_rows, subjects).where(build_rows.c.id == having)
            found = found.where(repositories.c.id.in_(owner))
        rows = self._database.rows(found.order_by(func.lower(repositories.c.full_name), repositories.c.id.desc()))
        return [KnownRepository(from_row(Repository, row), row.access_epoch) for row in rows]

    def open_pulls(self, repository: Repository) -> dict[int, Summary]:
        found = _summaries(repository).where(subjects.c.open_head_sha > "")  # which can use the index, unlike NOT NULL
        return {row.number: SUMMARY.validate_python(row.summary) for row in self._database.rows(found)}

    def summary(self, repository: Repository, number: int) -> Summary | None:
        row = self._database.first(_summaries(repository).filter_by(number=number))
        return SUMMARY.validate_python(row.summary) if row else None

    def pull_history(self, repository: Repository, number: int, newest_builds: int) -> PullHistory | None:
        this = _summaries(repository).add_columns(*subjects.c["id", "last_error", "due_at"]).filter_by(number=number)
        with self._database.reading() as connection:
            if (subject := connection.execute(this).first()) is None:
                return None
            commands = connection.execute(select(entries).filter_by(subject_id=subject.id)).all()
            return PullHistory(
                SUMMARY.validate_python(subject.summary),
                tuple(head_from(row) for row in connection.execute(select(heads).filter_by(subject_id=subject.id))),
                tuple(map(command_from, commands)),
                frozenset(connection.scalars(select(outbox.c.key).filter_by(subject_id=subject.id))),
                builds.load(connection, subject.id, newest_builds),
                is_failing=subject.last_error is not None,
                is_gone=subject.last_error is not None and subject.due_at is None,
            )

    def ref_of(self, repository: Repository, number: int) -> str | None:
        """Returns the ref of the merge queue or merge group with this subject number."""
        return self._database.scalar(select(subjects.c.ref).filter_by(repository_id=repository.id, number=number))

    def queues(self, repository: Repository) -> dict[str, Queue]:
        """Returns the repository's merge queues, by branch."""
        found = select(subjects.c.ref, queues.c.state).join_from(queues, subjects)
        rows = self._database.rows(found.where(subjects.c.repository_id == repository.id, subjects.c.number < 0))
        return {row.ref.removeprefix(QUEUE): _QUEUE.validate_python(row.state) for row in rows}

    def newest_builds(self, repository: Repository, count: int, number: int = BRANCH) -> tuple[Build, ...]:
        with self._database.reading() as connection:
            subject_id = connection.scalar(select(subjects.c.id).filter_by(repository_id=repository.id, number=number))
            return builds.load(connection, subject_id, count) if subject_id else ()

    def runners(self) -> list[OnlineRunner]:
        found = select(*runners.c["offer", "seen_at"], runner_tokens.c.repositories).join_from(runners, runner_tokens)
        rows = self._database.rows(found)
        return [OnlineRunner(Offer.model_validate(row.offer), row.seen_at, row.repositories) for row in rows]

    def active_jobs(self, state: State, limit: int) -> list[ActiveJob]:
        """Returns the oldest `limit` jobs in a state."""
        found = select(
            *jobs.c["repository_id", "build_id", "spec", "place", "offer"], subjects.c.number, build_rows.c.created_at
        ).select_from(jobs.join(build_rows).join(subjects))
        with self._database.reading() as connection:
            ids = sorted(connection.scalars(select(jobs.c.id).filter_by(state=state)))[:limit]
            rows: Sequence[Any] = connection.execute(found.where(jobs.c.id.in_(ids)).order_by(jobs.c.id)).all()
        return [
            from_row(
                ActiveJob,
                row,
                state=state,
                spec=JobSpec.model_validate(row.spec),
                offer=row.offer and Offer.model_validate(row.offer),
            )
            for row in rows
        ]


def _summaries(repository: Repository) -> Select[int, object]:
    found = select(subjects.c.number, subjects.c.summary).filter_by(repository_id=repository.id)
    return found.where(subjects.c.summary.is_not(None))
