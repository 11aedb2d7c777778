"""Jobs from the runner's side: leasing one, keeping it, and ending it."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, select, update

from bot.model.builds import State
from bot.model.clock import Clock
from bot.model.facts import BRANCH, Repository
from bot.store import logs
from bot.store.database import Database, LeaseLost, from_row
from bot.store.tables import builds, jobs, repositories, runners, subjects
from bot.store.work import wake
from runners.devices import fits
from runners.protocol import Assignment, Demand, JobResult, JobSpec, LogChunk, Offer, Source

LEASE = timedelta(seconds=60)
LOSS_LIMIT = 3

_QUEUED_AGAIN = {"state": State.QUEUED, "leased_until": None, "token_id": None, "offer": None}
_WITH_HOME = jobs.join(builds).join(subjects).join(repositories)


@dataclass(frozen=True)
class Holder:
    """A runner's claim to a job, which every call about that job must prove."""

    job_id: int
    lease: int
    token_id: int

    @property
    def names_job(self) -> ColumnElement[bool]:
        return and_(jobs.c.id == self.job_id, jobs.c.lease == self.lease, jobs.c.token_id == self.token_id)

    @property
    def holds_job(self) -> ColumnElement[bool]:
        return and_(self.names_job, jobs.c.state == State.RUNNING)


class Jobs:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def claim(self, token_id: int, offer: Offer) -> Assignment | None:
        is_queued = jobs.c.state == State.QUEUED
        with self._database.reading() as connection:
            demands = connection.scalars(select(jobs.c.runs_on).where(is_queued).distinct())
            if not (met := [demand for demand in demands if fits(Demand(runs_on=json.loads(demand)), offer)]):
                return None
        oldest = select(jobs).where(is_queued, jobs.c.runs_on.in_(met)).order_by(jobs.c.id).limit(1)
        with self._database.writing() as connection:
            if (job := connection.execute(oldest.with_for_update(key_share=True, skip_locked=True)).first()) is None:
                return None
            self._change(
                connection,
                jobs.c.id == job.id,
                state=State.RUNNING,
                lease=job.lease + 1,
                leased_until=self._clock() + LEASE,
                token_id=token_id,
                offer=offer.model_dump(mode="json"),
            )
            source = _source(connection, job.id)
        spec = JobSpec.model_validate(job.spec)
        return Assignment(job_id=job.id, build_id=job.build_id, lease=job.lease + 1, spec=spec, source=source)

    def beat(self, holder: Holder, chunk: LogChunk) -> None:
        now = self._clock()
        renewal = update(jobs).where(holder.holds_job).values(leased_until=now + LEASE)
        with self._database.writing() as connection:
            if (offer := connection.scalar(renewal.returning(jobs.c.offer))) is None:
                raise LeaseLost(f"job {holder.job_id}")
            this_runner = and_(runners.c.token_id == holder.token_id, runners.c.instance == offer["instance"])
            connection.execute(update(runners).where(this_runner).values(seen_at=now))
            logs.append(connection, holder.job_id, chunk)

    def repository_of(self, holder: Holder) -> Repository:
        with self._database.reading() as connection:
            row = connection.execute(select(repositories).select_from(_WITH_HOME).where(holder.holds_job)).first()
        if row is None:
            raise LeaseLost(f"job {holder.job_id}")
        return from_row(Repository, row)

    def finish(self, holder: Holder, result: JobResult) -> None:
        with self._database.writing() as connection:
            # A runner that never got our answer reports again.
            if not connection.execute(select(jobs.c.id).where(holder.names_job, jobs.c.result.is_not(None))).first():
                self._change(connection, holder.holds_job, **_ended(result, self._clock()))

    def release(self, holder: Holder) -> None:
        with self._database.writing() as connection:
            self._change(connection, holder.holds_job, **_QUEUED_AGAIN)

    def recover_abandoned(self) -> None:
        """Gives the jobs of silent runners to others. A job that keeps losing runners may be what kills them."""
        is_abandoned = and_(jobs.c.state == State.RUNNING, jobs.c.leased_until <= self._clock())
        abandoned = select(jobs.c.id, jobs.c.losses).where(is_abandoned).limit(1)
        hopeless = _ended(JobResult(problem=f"its runner stopped answering {LOSS_LIMIT} times"), self._clock())
        while True:
            with self._database.writing() as connection:
                if not (job := connection.execute(abandoned.with_for_update(key_share=True, skip_locked=True)).first()):
                    return
                fate = hopeless if job.losses + 1 >= LOSS_LIMIT else _QUEUED_AGAIN
                self._change(connection, jobs.c.id == job.id, losses=job.losses + 1, **fate)

    def _change(self, connection: Connection, which: ColumnElement[bool], **changes: Any) -> None:
        """Changes one job, and has its pull request looked at."""
        build_id = connection.scalar(update(jobs).where(which).values(changes).returning(jobs.c.build_id))
        if build_id is None:
            raise LeaseLost("the job")
        home = select(builds.c.subject_id).where(builds.c.id == build_id)
        wake(connection, subjects.c.id.in_(home), self._clock())


def _ended(result: JobResult, now: datetime) -> dict[str, Any]:
    state = State.PASSED if result.passed else State.FAILED
    return {"state": state, "leased_until": None, "ended_at": now, "result": result.model_dump(mode="json")}


def _source(connection: Connection, job_id: int) -> Source:
    columns = select(
        repositories.c.full_name.label("repository"),
        *repositories.c["clone_url", "private"],
        subjects.c.number,
        *builds.c["base_ref", "base_sha", "head_sha"],
    )
    row = connection.execute(columns.select_from(_WITH_HOME).where(jobs.c.id == job_id)).one()
    return Source.model_validate({**row._mapping, "number": None if row.number == BRANCH else row.number})
