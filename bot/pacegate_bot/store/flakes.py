"""Records flaky tests: those that both failed and passed on the same code and the same kind of device."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, or_, select

from pacegate_bot.model.builds import Flake, Job
from pacegate_bot.store.database import Database
from pacegate_bot.store.repositories import id_of
from pacegate_bot.store.tables import builds, flakes, jobs, passed_tests
from pacegate_runner.protocol import JobResult, JobSpec, Offer, Tests, fingerprint

MEMORY = timedelta(days=30)

_JOBS_CHECKED = 100  # of a pull request's failed jobs, newest first; this bounds the query's size


def learn(database: Database, connection: Connection, job: Row[Any], passed: Sequence[str], now: datetime) -> None:
    """Records the flakes found by comparing a finished job with identical runs, and with its own retries."""
    if passed:
        connection.execute(insert(passed_tests).values(job_id=job.id, at=now, fingerprints=list(passed)))
    alike = select(jobs, builds.c.subject_id, passed_tests.c.fingerprints).select_from(
        jobs.join(builds).outerjoin(passed_tests)
    )
    have_run = jobs.c.identity == job.identity, jobs.c.result.is_not(None), jobs.c.borrowed_from.is_(None)
    runs = [run for run in connection.execute(alike.where(*have_run)) if _device(run) == _device(job)]
    spec, this = JobSpec.model_validate(job.spec), next(run for run in runs if run.id == job.id)
    only_for = None if spec.trusted else this.subject_id
    shared = {"repository_id": job.repository_id, "job": spec.name, "only_for": only_for, "at": now}
    for failing, test, passing in _contradictions(this, runs):
        flake = dict(
            shared, failed_job_id=failing.id, test=test, failed_in=failing.build_id, passed_in=passing.build_id
        )
        connection.execute(database.upsert(flakes).values(flake).on_conflict_do_nothing())


def _contradictions(this: Row[Any], runs: Iterable[Row[Any]]) -> Iterator[tuple[Row[Any], str, Row[Any]]]:
    yield from ((this, test, this) for test in _tests(this).recovered)
    for other in (run for run in runs if run.id != this.id):
        for failing, passing in ((this, other), (other, this)):
            passed = set(passing.fingerprints or ())
            yield from (
                (failing, each.test, passing) for each in _tests(failing).failures if fingerprint(each.test) in passed
            )


def _tests(run: Row[Any]) -> Tests:
    return JobResult.model_validate(run.result).tests or Tests()


def _device(run: Row[Any]) -> str:
    return str(Offer.model_validate(run.offer).device)


def known(
    connection: Connection, repository_id: int, subject_id: int, failed: Sequence[Job]
) -> dict[int, dict[str, Flake]]:
    """Returns, by job id, those of each job's failing tests that are known to be flaky."""
    tests = {failure.test for job in failed[-_JOBS_CHECKED:] for failure in job.failures}
    found = _count(connection, repository_id, flakes.c.test.in_(tests), _counts_for(subject_id))
    return {
        job.id: {each.test: found[job.name, each.test] for each in job.failures if (job.name, each.test) in found}
        for job in failed
    }


def ranking(database: Database, full_name: str) -> list[Flake] | None:
    """Returns a repository's flaky tests by its name, or None if it is unknown."""
    with database.reading() as connection:
        repository_id = id_of(connection, full_name)
    return None if repository_id is None else ranking_of(database, repository_id)


def ranking_of(database: Database, repository_id: int) -> list[Flake]:
    """Returns a repository's flaky tests, the most frequent first."""
    with database.reading() as connection:
        found = _count(connection, repository_id, flakes.c.only_for.is_(None))
    return sorted(found.values(), key=lambda each: (-each.count, each.job, each.test))


def forget_old(connection: Connection, now: datetime) -> None:
    for table in (flakes, passed_tests):
        connection.execute(delete(table).where(table.c.at < now - MEMORY))


def _counts_for(subject_id: int) -> ColumnElement[bool]:
    return or_(flakes.c.only_for.is_(None), flakes.c.only_for == subject_id)


def _count(connection: Connection, repository_id: int, *which: ColumnElement[bool]) -> dict[tuple[str, str], Flake]:
    found: dict[tuple[str, str], Flake] = {}
    query = select(flakes).where(flakes.c.repository_id == repository_id, *which).order_by(flakes.c.failed_job_id)
    for row in connection.execute(query):
        before = found[row.job, row.test].count if (row.job, row.test) in found else 0
        found[row.job, row.test] = Flake(row.job, row.test, before + 1, row.failed_in, row.passed_in)
    return found
