"""The parts of the store, on one database."""

from collections.abc import Sequence

from bot.model.clock import Clock
from bot.store.database import Database
from bot.store.fleet import Fleet
from bot.store.intake import Intake
from bot.store.jobs import Jobs
from bot.store.ledgers import LedgerStore
from bot.store.letters import Letters
from bot.store.merge_groups import MergeGroups
from bot.store.news import NewsStore
from bot.store.nudges import Nudges
from bot.store.polls import Polls
from bot.store.queues import Queues
from bot.store.repositories import Chores, Repositories
from bot.store.restores import Restores
from bot.store.signers import Signers
from bot.store.work import Claim, Work


class Store:
    def __init__(self, url: str, clock: Clock, owners: Sequence[str] = ()) -> None:
        self._clock = clock
        self.database = Database(url)
        self.repositories = Repositories(self.database, clock, owners)
        self.polls = Polls(self.database, clock, self.repositories)
        self.chores = Chores(self.database, clock)
        self.restores = Restores(self.database)
        self.work = Work(self.database, clock, self.repositories)
        self.intake = Intake(self.database, clock, self.repositories)
        self.jobs = Jobs(self.database, clock, self.repositories)
        self.merge_groups = MergeGroups(self.database, clock)
        self.queues = Queues(self.database, clock)
        self.signers = Signers(self.database, clock)
        self.nudges = Nudges(self.database, clock)
        self.fleet = Fleet(self.database, clock)
        self.news = NewsStore(self.database, clock)
        self.letters = Letters(self.database, clock)

    def ledger_of(self, claim: Claim) -> LedgerStore:
        return LedgerStore(self.database, self._clock, claim)
