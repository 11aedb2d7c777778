"""Stores what is known of GitHub's merge groups, and gives their controller access to other subjects' rows."""

from dataclasses import replace
from datetime import datetime

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, Connection, select

from pacegate_bot.model.builds import Build
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.merge_groups import WORK_PREFIX, number_in, work_ref
from pacegate_bot.store import builds
from pacegate_bot.store.database import Database
from pacegate_bot.store.merge_queues import select_subject
from pacegate_bot.store.tables import outbox, subjects
from pacegate_bot.store.work_queue import Claim, mark, number_of, wake


def _are_live(repository: Repository) -> ColumnElement[bool]:
    """Match the groups that still exist. A group's `policy_key` holds its commit, and is empty once it has none."""
    is_a_group = subjects.c.ref.startswith(WORK_PREFIX)
    return (subjects.c.repository_id == repository.id) & is_a_group & (subjects.c.policy_key != "")


def wake_groups(connection: Connection, repository: Repository, now: datetime) -> None:
    wake(connection, _are_live(repository), now)


class MergeGroups:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def live(self, repository: Repository) -> dict[int, str]:
        """Return each group's commit as of its last reconcile, by pull request."""
        with self._database.reading() as connection:
            rows = connection.execute(select(*subjects.c["ref", "policy_key"]).where(_are_live(repository)))
            return {number_in(row.ref): row.policy_key for row in rows}

    def at(self, repository: Repository, sha: str) -> list[int]:
        return [number for number, commit in self.live(repository).items() if commit == sha]

    def builds_of(self, repository: Repository, number: int) -> tuple[Build, ...]:
        with self._database.reading() as connection:
            subject_id = connection.scalar(select_subject(repository, number_of(work_ref(number))))
            return builds.load(connection, subject_id) if subject_id else ()

    def read_only_claim(self, claim: Claim, number: int) -> Claim | None:
        """Return a claim that can read a pull request's ledger. Its lease is never valid, so it cannot write."""
        with self._database.reading() as connection:
            subject_id = connection.scalar(select_subject(claim.repository, number))
        return replace(claim, subject_id=subject_id, number=number, ref=None, lease=-1) if subject_id else None

    def add_comment(self, pull: Claim, key: str, comment: Comment) -> None:
        """Put a comment in a pull request's outbox, once per key. Its own reconcile posts and records it."""
        new = self._database.upsert(outbox).values(
            subject_id=pull.subject_id, key=key, write=to_jsonable_python(comment)
        )
        with self._database.writing() as connection:
            if connection.execute(new.on_conflict_do_nothing().returning(outbox.c.id)).first():
                mark(self._database, connection, pull.repository, pull.number, self._clock())
