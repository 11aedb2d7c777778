"""Finds the other open pull requests that have a given head."""

from sqlalchemy import Connection, func, select

from pacegate_bot.model.facts import SameHeadPull
from pacegate_bot.store.tables import heads, subjects
from pacegate_bot.store.work_queue import Claim


def same_head_pulls(connection: Connection, claim: Claim, sha: str | None) -> list[SameHeadPull]:
    since = select(func.max(heads.c.first_seen)).where(heads.c.subject_id == subjects.c.id).scalar_subquery()
    found = select(subjects.c.number, subjects.c.base_ref, subjects.c.author, subjects.c.is_ready, since).where(
        subjects.c.repository_id == claim.repository.id,
        subjects.c.id != claim.subject_id,
        subjects.c.open_head_sha.in_([sha]),
    )
    return [SameHeadPull(*row) for row in connection.execute(found.order_by(subjects.c.number))]
