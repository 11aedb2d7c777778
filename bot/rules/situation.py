"""All that a rule may know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.messages.links import Links
from bot.model.builds import Build, Commits, Job, State
from bot.model.facts import Access, Lookups, Person, Pull, Roster, Snapshot
from bot.model.labels import folded
from bot.model.ledger import Entry, Ledger
from bot.owners.areas import Area, Coverage
from bot.owners.files import Role
from bot.owners.suggest import suggest
from bot.rules.policy import Change, Policy
from bot.rules.rulings import Court
from bot.rules.standing import ACCEPT_CANCEL_ID, ACCEPT_ID, approvals, standing
from bot.settings.config import CONFIG_PATH, Config
from runners import regex
from runners.protocol import Offer


@dataclass(frozen=True)
class Situation:
    snapshot: Snapshot
    ledger: Ledger
    policy: Policy
    change: Change
    links: Links
    bot_login: str
    people: Mapping[str, Person]  # the author, and whoever has just given a command
    roster: Roster
    coverage: Coverage  # of the changed files
    lookups: Lookups = field(default_factory=Lookups)
    runners: tuple[Offer, ...] = ()
    is_adopting: bool = False  # until this pass, another bot looked after it

    @property
    def config(self) -> Config:
        return self.policy.config

    @property
    def pull(self) -> Pull:
        if self.snapshot.pull is None:
            raise TypeError("a rule for pull requests was given an issue")
        return self.snapshot.pull

    @property
    def author(self) -> Person:
        return self.person(self.snapshot.author)

    @property
    def pusher(self) -> Person:
        return self.person(self.snapshot.pusher)

    def person(self, login: str) -> Person:
        return self.people.get(login) or Person(login, self.roster.access.get(login, Access.NONE))

    def is_trusted(self, person: Person) -> bool:
        return person.access >= Access.WRITE or person.is_member or self.config.trusts_bot(person.login)

    def has_label(self, name: str) -> bool:
        return folded(name) in map(folded, self.snapshot.labels)

    def is_on_branch(self, expressions: Sequence[str]) -> bool:
        """No expression means any branch."""
        return not expressions or any(regex.compiled(each).search(self.pull.base_ref) for each in expressions)

    @cached_property
    def approvals(self) -> dict[str, list[Entry]]:
        return approvals(self.snapshot, self.ledger, self.config.approve)

    @cached_property
    def automatic_jobs(self) -> list[str]:
        return [name for name, job in self.config.jobs.items() if job.is_affected_by(self.change.paths)]

    @cached_property
    def config_area(self) -> Area:
        """Whoever approves the config has the last word on the gate."""
        return Coverage(self.policy.owners, [CONFIG_PATH], self.roster).areas()[0]

    @cached_property
    def builds(self) -> list[Build]:
        """The ledger's builds, with people's rulings applied to those of the current head."""
        edits_approved = any(
            given[-1].head_serial == self.ledger.head.serial
            and self.config_area.can_approve(login, self.person(login).access)
            for login, given in self.approvals.items()
            if given
        )
        court = Court(self.ledger, self.change, self.standing(ACCEPT_ID, ACCEPT_CANCEL_ID), edits_approved)
        return [court.rule_on(build) if self.ledger.is_current(build) else build for build in self.ledger.builds]

    @cached_property
    def current_jobs(self) -> dict[str, Job]:
        """The newest run of each job on the current head. A cancelled or advisory run does not count as one."""
        builds = (build for build in self.builds if self.ledger.is_current(build) and not build.is_advisory)
        return {job.name: job for build in builds for job in build.jobs if job.state is not State.CANCELLED}

    @property
    def commits(self) -> Commits:
        return Commits(self.pull.head_sha, self.pull.base_ref, self.pull.base_sha, self.change.patch)

    def suggest_reviewers(self, *, besides: str = "") -> list[str]:
        left_out, seed = {self.snapshot.author, besides}, self.snapshot.number
        for role in (Role.REVIEWERS, Role.APPROVERS):
            if found := suggest(self.coverage.areas(role), given={}, excluding=left_out, seed=seed):
                return found[:3]
        return []

    def standing(self, grant: str, cancel: str) -> list[Entry]:
        return standing(self.snapshot, self.ledger, [grant], [cancel])
