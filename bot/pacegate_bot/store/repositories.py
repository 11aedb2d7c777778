"""Stores the known repositories, and schedules their sweeps and the service's maintenance tasks."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, func, literal, or_, select, true, update

from pacegate_bot.model.clock import Clock
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.scopes import full_pattern
from pacegate_bot.store.database import Database, StorePart, change_in_order, from_row
from pacegate_bot.store.tables import UtcDateTime, chores, repositories

SWEEP_INTERVAL = timedelta(minutes=5)

_BY_ID = select(repositories).where(repositories.c.id == bindparam("id"))
# Epochs come from one global sequence. An owner's repositories share cache keys, so an epoch must never be reused.
_LAST_EPOCH = select(func.coalesce(func.max(repositories.alias().c.access_epoch), 0)).scalar_subquery()


@dataclass(frozen=True)
class Sweep:
    repository: Repository
    since: datetime
    started_at: datetime
    access_epoch: int


def is_unpaused(now: datetime | ColumnElement[datetime]) -> ColumnElement[bool]:
    return or_(repositories.c.paused_until.is_(None), repositories.c.paused_until <= now)


def outside_of(installations: Collection[int | None]) -> ColumnElement[bool]:
    return func.coalesce(repositories.c.installation_id, 0).not_in([each or 0 for each in installations])


def covered_by(patterns: Sequence[str]) -> ColumnElement[bool]:
    """Matches the repositories that these patterns cover. It is `scopes.covers` in SQL."""
    likes = (full_pattern(each).replace("_", "!_").replace("*", "%") for each in patterns)
    return or_(*(func.lower(repositories.c.full_name).like(each, escape="!") for each in likes)) if patterns else true()


def owned_by(owner: str) -> Select[int]:
    return select(repositories.c.id).where(repositories.c.full_name.istartswith(f"{owner}/", autoescape=True))


def id_of(connection: Connection, full_name: str) -> int | None:
    """Returns the id for a name, preferring an installed repository: a deleted one's name can be reused."""
    named = select(repositories.c.id).where(func.lower(repositories.c.full_name) == full_name.lower())
    return connection.execute(named.order_by(repositories.c.removed_at.desc().nulls_first())).scalar()


class Repositories:
    def __init__(self, database: Database, clock: Clock, owners: Sequence[str] = ()) -> None:
        self._database = database
        self._clock = clock
        # Every claim filters by this, so removing an owner from the list also stops work that is already queued.
        self.is_served = repositories.c.removed_at.is_(None) & covered_by(owners)

    def present(self) -> list[Repository]:
        rows = self._database.rows(select(repositories).where(repositories.c.removed_at.is_(None)))
        return [from_row(Repository, row) for row in rows]

    def count(self) -> int:
        with self._database.reading() as connection:
            return connection.execute(select(func.count()).where(self.is_served)).scalar_one()

    def remove(self, repository: Repository) -> None:
        """Marks a repository as uninstalled. Its records stay, in case it is installed again."""
        self._change_many(repositories.c.id == repository.id, removed_at=self._clock(), poll_state=None)

    def remember(self, repository: Repository) -> None:
        """Saves a repository. A reinstalled one counts as new, so that comments made in between trigger nothing."""
        now, was_removed = self._clock(), (repositories.c.id == repository.id) & repositories.c.removed_at.is_not(None)
        reset = {"removed_at": None, "known_since": now, "swept_at": now, "sweep_due_at": now, "paused_until": None}
        with self._database.writing() as connection:
            self._save(connection, repository, sweep_now=False)
            connection.execute(update(repositories).where(was_removed).values(reset))

    def correct(self, repository: Repository) -> None:
        """Updates a known repository's name or visibility. An unknown repository is ignored."""
        with self._database.reading() as connection:
            row = connection.execute(_BY_ID, {"id": repository.id}).first()
        if row and from_row(Repository, row) != repository:
            with self._database.writing() as connection:
                self._save(connection, repository, sweep_now=False)

    def save_from_webhook(self, connection: Connection, repository: Repository, *, sweep_now: bool) -> bool:
        """Saves the repository that a webhook names, if it changed. Returns False if it is marked as uninstalled."""
        row = connection.execute(_BY_ID, {"id": repository.id}).first()
        if row and row.private and not repository.private:  # the webhook may be late, so a sweep asks GitHub
            repository, sweep_now = replace(repository, private=True), True
        # The common case takes no lock on a row that every webhook shares.
        if sweep_now or row is None or from_row(Repository, row) != repository:
            self._save(connection, repository, sweep_now=sweep_now)
        return row is None or row.removed_at is None

    def _save(self, connection: Connection, repository: Repository, *, sweep_now: bool) -> None:
        now, facts = self._clock(), asdict(repository)
        at_first = {"known_since": now, "swept_at": now, "sweep_due_at": now, "access_epoch": _LAST_EPOCH}
        insert = self._database.upsert(repositories).values(**facts, **at_first)
        facts["installation_id"] = func.coalesce(insert.excluded.installation_id, repositories.c.installation_id)
        del facts["id"]  # setting a key would lock out the new subjects that refer to it, which can deadlock
        if sweep_now:  # a sweep that is already overdue keeps its earlier time
            old = repositories.c.sweep_due_at
            facts |= {"sweep_due_at": case((old < now, old), else_=literal(now, UtcDateTime)), "has_unswept_push": True}
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=facts))

    def note_access_change(self, owner: str) -> None:
        self._change_many(repositories.c.id.in_(owned_by(owner)), access_epoch=_LAST_EPOCH + 1)

    def pause(self, repository: Repository, until: datetime) -> None:
        """Pauses all repositories of this one's installation, for every worker, since they share a rate limit."""
        same = repositories.c.installation_id.is_not_distinct_from(repository.installation_id)
        self._change_many(same, paused_until=until)

    def _change_many(self, which: ColumnElement[bool], **changes: object) -> None:
        with self._database.writing() as connection:
            change_in_order(connection, repositories, which, changes)

    def sweep_within(self, repository: Repository, span: timedelta) -> None:
        latest = self._clock() + span
        this = (repositories.c.id == repository.id) & (repositories.c.sweep_due_at > latest)
        self._database.write(update(repositories).where(this).values(sweep_due_at=latest))

    def claim_sweep(self, paused: Collection[int | None] = ()) -> Sweep | None:
        """Claims the most overdue sweep by moving its due time forward. If it dies, the next one covers for it."""
        # A sweep after a push loads the new policy and starts the branch's build, so the budget does not delay it.
        now, may_go = self._clock(), outside_of(paused) | repositories.c.has_unswept_push
        due = select(repositories).where(repositories.c.sweep_due_at <= now, is_unpaused(now))
        due = due.where(self.is_served, may_go).order_by(repositories.c.sweep_due_at).limit(1)
        if self._database.first(due) is None:
            return None
        with self._database.writing() as connection:
            if (row := connection.execute(due.with_for_update(skip_locked=True)).first()) is None:
                return None
            this = update(repositories).where(repositories.c.id == row.id)
            connection.execute(this.values(sweep_due_at=now + SWEEP_INTERVAL, has_unswept_push=False))
        return Sweep(from_row(Repository, row), row.swept_at, now, row.access_epoch)

    def finish_sweep(self, sweep: Sweep) -> None:
        this = update(repositories).where(repositories.c.id == sweep.repository.id)
        self._database.write(this.values(swept_at=sweep.started_at))


class MaintenanceSchedule(StorePart):
    """Schedules named periodic tasks. Each is run by the first worker that finds it due."""

    def claim(self, name: str, interval: timedelta) -> bool:
        now = self._clock()
        due_at = self._database.scalar(select(chores.c.due_at).where(chores.c.name == name))
        return (due_at is None or due_at <= now) and self._set(name, now + interval, only_if=chores.c.due_at <= now)

    def schedule(self, name: str, delay: timedelta = timedelta(0)) -> None:
        self._set(name, self._clock() + delay, only_if=None)

    def _set(self, name: str, due_at: datetime, only_if: ColumnElement[bool] | None) -> bool:
        insert = self._database.upsert(chores).values(name=name, due_at=due_at)
        statement = insert.on_conflict_do_update(index_elements=["name"], set_={"due_at": due_at}, where=only_if)
        with self._database.writing() as connection:
            return connection.execute(statement.returning(chores.c.name)).first() is not None
