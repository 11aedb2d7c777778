"""All that a rule may know."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.messages.links import Links
from bot.model.facts import Access, Person, Pull, ReviewState, Snapshot
from bot.model.ledger import Entry, Ledger
from bot.model.problems import Problem
from bot.owners.areas import Area, areas_of, suggest
from bot.owners.files import Role
from bot.rules.policy import Policy
from runners.protocol import Offer


@dataclass(frozen=True)
class Change:
    """What a pull request does to the files. A renamed file is listed under both of its paths."""

    paths: tuple[str, ...] = ()
    config_problems: tuple[Problem, ...] | None = None  # None if it leaves the config alone


@dataclass(frozen=True)
class Situation:
    snapshot: Snapshot
    ledger: Ledger
    policy: Policy
    change: Change
    links: Links
    people: Mapping[str, Person]
    repository_labels: tuple[str, ...] = ()
    runners: tuple[Offer, ...] = ()

    @property
    def pull(self) -> Pull:
        if self.snapshot.pull is None:
            raise TypeError("a rule for pull requests was given an issue")
        return self.snapshot.pull

    @property
    def author(self) -> Person:
        return self.person(self.snapshot.author)

    def person(self, login: str) -> Person:
        return self.people.get(login) or Person(login)

    def is_trusted(self, person: Person) -> bool:
        return person.access >= Access.WRITE or person.is_member or self.policy.config.trusts_bot(person.login)

    @cached_property
    def areas(self) -> list[Area]:
        return areas_of(self.policy.owners, self.change.paths)

    @cached_property
    def automatic_jobs(self) -> list[str]:
        return [name for name, job in self.policy.config.jobs.items() if job.is_affected_by(self.change.paths)]

    def suggest_reviewers(self, *, besides: str = "") -> list[str]:
        excluding = {self.snapshot.author, besides}
        reviewed_areas = areas_of(self.policy.owners, self.change.paths, Role.REVIEWERS)
        found = suggest(reviewed_areas, excluding=excluding, seed=self.snapshot.number)
        return (found or suggest(self.areas, excluding=excluding, seed=self.snapshot.number))[:3]

    def standing(self, grant: str, cancel: str) -> list[Entry]:
        """The history of a grant and its cancel, without the grants of reviews that were dismissed."""
        dismissed = {remark.key for remark in self.snapshot.remarks if remark.review_state is ReviewState.DISMISSED}
        history = self.ledger.history(grant, cancel)
        return [entry for entry in history if entry.command == cancel or entry.remark_key not in dismissed]
