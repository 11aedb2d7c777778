"""A job runs on a base commit once, and every pull request on that commit borrows the result, but not outputs."""

import hashlib
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select, update

from pacegate_bot.model.builds import REUSED_WITHIN, Commits, State
from pacegate_bot.model.facts import Repository
from pacegate_bot.store.tables import jobs
from pacegate_runner.protocol import JobResult, JobSpec


def identity(repository: Repository, commits: Commits, spec: JobSpec, *, is_branch: bool) -> str:
    """A branch's own build has that of a base run on its commit, and so saves one."""
    code = commits.head_sha if is_branch else f"{commits.batch or commits.head_sha} onto {commits.base_sha}"
    if spec.side == "base":  # one with outputs has no twin in another pull request to wait for
        code = f"the base of {code}" if spec.outputs else commits.base_sha
    what = repository.id, code, spec.model_dump_json(exclude={"side"})
    return hashlib.sha256(repr(what).encode()).hexdigest()[:32]


def finished(connection: Connection, identity: str, now: datetime) -> dict[str, Any]:
    """What a new base job copies from an earlier one, if there is one."""
    is_recent = jobs.c.ended_at > now - REUSED_WITHIN
    earlier = select(jobs).where(jobs.c.identity == identity, is_recent, jobs.c.borrowed_from.is_(None))
    row = connection.execute(earlier.order_by(jobs.c.id.desc()).limit(1)).first()
    return _copy_of(row) if row and _is_worth_lending(row) else {}


def lend(connection: Connection, row: Row[Any]) -> list[int]:
    """Settles the base jobs that waited to do what this one has done. Returns their builds."""
    if not _is_worth_lending(row):
        return []
    waiting = select(jobs.c.id).where(
        jobs.c.identity == row.identity,
        jobs.c.state.in_([State.BLOCKED, State.QUEUED]),
        jobs.c.spec["side"].as_string() == "base",
    )
    ids = list(connection.scalars(waiting.with_for_update(key_share=True, skip_locked=True)))
    settled = update(jobs).where(jobs.c.id.in_(ids)).values(_copy_of(row))
    return list(connection.scalars(settled.returning(jobs.c.build_id))) if ids else []


def _is_worth_lending(row: Row[Any]) -> bool:
    """Outputs hold the dependencies of their day, not the head's. A failure that names no test may be the machine's."""
    result = JobResult.model_validate(row.result)
    return not row.spec["outputs"] and (result.passed or bool(result.tests and result.tests.failed))


def _copy_of(row: Row[Any]) -> dict[str, Any]:
    copied = {name: row._mapping[name] for name in ("state", "offer", "result", "ended_at")}
    return copied | {"borrowed_from": [row.build_id, row.id]}
