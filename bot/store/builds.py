"""Builds from the pull request's side: making, cancelling and reading them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from bot.model.builds import Build, Commits, Job, State
from bot.model.effects import CancelBuild, RunJobs
from bot.model.facts import BRANCH, Repository
from bot.store.database import Database, from_row
from bot.store.tables import builds, jobs, repositories, subjects
from runners.protocol import JobResult, JobSpec, Offer


def create(connection: Connection, subject_id: int, wishes: Iterable[RunJobs], now: datetime) -> None:
    """Jobs for the same commits share a build, and a job that is asked for twice runs once."""
    grouped: dict[tuple[Commits, bool], dict[str, JobSpec]] = defaultdict(dict)
    for wish in wishes:
        for spec in wish.specs:
            grouped[wish.commits, spec.advisory][spec.name] = spec
    for (commits, _), specs in grouped.items():
        new = insert(builds).values(subject_id=subject_id, created_at=now, **asdict(commits))
        queued = {"build_id": connection.execute(new.returning(builds.c.id)).scalar_one(), "state": State.QUEUED}
        rows = [
            {**queued, "spec": each.model_dump(mode="json"), "runs_on": json.dumps(each.runs_on)}
            for each in specs.values()
        ]
        connection.execute(insert(jobs), rows)


def cancel(connection: Connection, effect: CancelBuild) -> None:
    active = update(jobs).where(jobs.c.build_id == effect.build_id, jobs.c.state.in_([State.QUEUED, State.RUNNING]))
    if connection.execute(active.values(state=State.CANCELLED, leased_until=None)).rowcount:
        connection.execute(
            update(builds).where(builds.c.id == effect.build_id).values(cancelled_because=effect.because)
        )


def load(connection: Connection, subject_id: int, newest: int | None = None) -> tuple[Build, ...]:
    own = select(builds.c.id).where(builds.c.subject_id == subject_id).order_by(builds.c.id.desc()).limit(newest)
    return _load(connection, builds.c.id.in_(own))


def history(database: Database, full_name: str) -> tuple[Build, ...] | None:
    """The builds of a repository's default branch, or None if the repository is unknown."""
    named = select(repositories.c.id).where(func.lower(repositories.c.full_name) == full_name.lower())
    branch = select(subjects.c.id).where(subjects.c.repository_id.in_(named), subjects.c.number == BRANCH)
    with database.reading() as connection:
        return _load(connection, builds.c.subject_id.in_(branch)) if connection.execute(named).first() else None


def find(database: Database, build_id: int) -> tuple[Repository, int, Build] | None:
    """A build with its repository and the number of its pull request."""
    home = select(repositories, subjects.c.number).select_from(builds.join(subjects).join(repositories))
    with database.reading() as connection:
        if (row := connection.execute(home.where(builds.c.id == build_id)).first()) is None:
            return None
        return from_row(Repository, row), row.number, _load(connection, builds.c.id == build_id)[0]


def _load(connection: Connection, which: ColumnElement[bool]) -> tuple[Build, ...]:
    query = select(
        builds, jobs.c.id.label("job_id"), *jobs.c["spec", "state", "offer", "result", "ended_at"]
    ).join_from(builds, jobs)
    rows = connection.execute(query.where(which).order_by(builds.c.id, jobs.c.id))
    groups = (list(group) for _, group in groupby(rows, key=lambda row: row.id))
    return tuple(from_row(Build, group[0], jobs=tuple(map(_job, group))) for group in groups)


def _job(row: Row[Any]) -> Job:
    return Job(
        id=row.job_id,
        spec=JobSpec.model_validate(row.spec),
        state=State(row.state),
        device=row.offer and Offer.model_validate(row.offer).device,
        result=row.result and JobResult.model_validate(row.result),
        ended_at=row.ended_at,
    )
