"""Shares a job's run on a base commit between all pull requests on that commit.

Jobs with the same `identity` run the same spec on the same code. A new base job copies the result of a recent one, and
waiting ones get it when that one finishes. Jobs with outputs are never shared.
"""

import hashlib
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select, update

from pacegate_bot.model.builds import REUSED_WITHIN, Commits, State
from pacegate_bot.model.facts import Repository
from pacegate_bot.store.tables import jobs
from pacegate_runner.protocol import JobResult, JobSpec


def identity(repository: Repository, commits: Commits, spec: JobSpec, *, is_branch: bool) -> str:
    """Hashes a job's repository, code and spec. A postsubmit job equals a base job on its commit, which reuses it."""
    code = commits.head_sha if is_branch else f"{commits.batch or commits.head_sha} onto {commits.base_sha}"
    if spec.side == "base":  # with outputs it is never shared, so it must not wait for another's
        code = f"the base of {code}" if spec.outputs else commits.base_sha
    what = repository.id, code, spec.model_dump_json(exclude={"side"})
    return hashlib.sha256(repr(what).encode()).hexdigest()[:32]


def finished(connection: Connection, identity: str, now: datetime) -> dict[str, Any]:
    """Returns the columns that a new base job copies from a recent identical job, or {} if there is none."""
    is_recent = jobs.c.ended_at > now - REUSED_WITHIN
    earlier = select(jobs).where(jobs.c.identity == identity, is_recent, jobs.c.borrowed_from.is_(None))
    row = connection.execute(earlier.order_by(jobs.c.id.desc()).limit(1)).first()
    return _copy_of(row) if row and _is_reusable(row) else {}


def share_result(connection: Connection, row: Row[Any]) -> list[int]:
    """Copies a finished job's result to the identical base jobs that are waiting. Returns their builds' ids."""
    if not _is_reusable(row):
        return []
    waiting = select(jobs.c.id).where(
        jobs.c.identity == row.identity,
        jobs.c.state.in_([State.BLOCKED, State.QUEUED]),
        jobs.c.spec["side"].as_string() == "base",
    )
    ids = list(connection.scalars(waiting.with_for_update(key_share=True, skip_locked=True)))
    settled = update(jobs).where(jobs.c.id.in_(ids)).values(_copy_of(row))
    return list(connection.scalars(settled.returning(jobs.c.build_id))) if ids else []


def _is_reusable(row: Row[Any]) -> bool:
    """Excludes jobs with outputs, which may be outdated, and failures that name no test: the machine may be why."""
    result = JobResult.model_validate(row.result)
    return not row.spec["outputs"] and (result.passed or bool(result.tests and result.tests.failed))


def _copy_of(row: Row[Any]) -> dict[str, Any]:
    copied = {name: row._mapping[name] for name in ("state", "offer", "result", "ended_at")}
    return copied | {"borrowed_from": [row.build_id, row.id]}
