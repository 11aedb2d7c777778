"""Stores who has signed which contributor licence agreement."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from pacegate_bot.model.cla import Signer
from pacegate_bot.model.facts import Account
from pacegate_bot.store.database import Database, StorePart, from_row
from pacegate_bot.store.repositories import owned_by
from pacegate_bot.store.tables import signers, subjects
from pacegate_bot.store.work_queue import wake

_NAMES_A_QUERY = 10_000  # databases limit a query's parameters, and a commit can name any number of people


def _key(signer: Signer) -> str:
    return f"#{signer.account_id}" if signer.account_id else signer.login or signer.address


def record(database: Database, connection: Connection, owner: str, url: str, new: Iterable[Signer]) -> int:
    """Adds signers, and returns how many were new. An existing signature keeps its original time."""
    rows = ({"owner": owner, "url": url, "key": _key(each), **asdict(each)} for each in new)
    inserts = (database.upsert(signers).values(row).on_conflict_do_nothing().returning(signers.c.id) for row in rows)
    return sum(connection.execute(each).first() is not None for each in inserts)


def awaiting(owner: str, now: datetime) -> ColumnElement[bool]:
    """Matches the pull requests that wait for a signature, or are being reconciled and may be about to."""
    may_wait = subjects.c.awaits_signature | (subjects.c.leased_until > now)
    return subjects.c.repository_id.in_(owned_by(owner)) & may_wait


class Signers(StorePart):
    def add(self, owner: str, url: str, new: Iterable[Signer]) -> int:
        with self._database.writing() as connection:
            count = record(self._database, connection, owner, url, new)
        with self._database.writing() as connection:
            wake(connection, awaiting(owner, self._clock()), self._clock())
        return count

    def among(self, owner: str, url: str, accounts: Collection[Account], addresses: Collection[str]) -> list[Signer]:
        """Returns the signatures, of any version of the agreement, by these accounts or addresses."""
        keys = [key for each in accounts for key in (f"#{each.id}", each.login)]
        of_this_text = select(signers).filter_by(owner=owner, url=url)
        queries = (
            of_this_text.where(column.in_(names[start : start + _NAMES_A_QUERY]))
            for column, names in ((signers.c.key, keys), (signers.c.address, list(addresses)))
            for start in range(0, len(names), _NAMES_A_QUERY)
        )
        found = {row.id: from_row(Signer, row) for each in queries for row in self._database.rows(each)}
        return list(found.values())

    def of(self, owner: str) -> list[tuple[str, Signer]]:
        """Returns all of an owner's signers, each with the URL of the agreement that they signed."""
        rows = self._database.rows(select(signers).filter_by(owner=owner).order_by(signers.c.id))
        return [(row.url, from_row(Signer, row)) for row in rows]
