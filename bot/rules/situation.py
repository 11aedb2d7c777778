"""All that a rule may know."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.messages.links import Links
from bot.model.builds import Build, Commits, Job, State
from bot.model.facts import Access, Person, Pull, ReviewState, Snapshot
from bot.model.ledger import Entry, Ledger
from bot.owners.areas import Area, areas_of, suggest
from bot.owners.files import Role
from bot.rules.policy import Change, Policy
from bot.rules.rulings import Court
from bot.settings.config import CONFIG_PATH
from runners.protocol import Offer

# The ids of the commands that bear on a benchmark's result.
APPROVE_ID, APPROVE_CANCEL_ID, ACCEPT_ID, ACCEPT_CANCEL_ID = (
    "approve",
    "approve-cancel",
    "accept-perf",
    "accept-perf-cancel",
)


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

    @property
    def pusher(self) -> Person:
        return self.person(self.snapshot.pusher)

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

    @cached_property
    def config_area(self) -> Area:
        """Whoever approves the config has the last word on the gate."""
        return areas_of(self.policy.owners, [CONFIG_PATH])[0]

    @cached_property
    def builds(self) -> list[Build]:
        """The ledger's builds, with people's rulings applied to those of the current head."""
        approvals = {entry.author: entry for entry in self.standing(APPROVE_ID, APPROVE_CANCEL_ID)}.values()
        edits_approved = any(
            each.command == APPROVE_ID
            and each.head_serial == self.ledger.head.serial
            and self.config_area.can_approve(each.author, each.access)
            for each in approvals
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
        excluding = {self.snapshot.author, besides}
        reviewed_areas = areas_of(self.policy.owners, self.change.paths, Role.REVIEWERS)
        found = suggest(reviewed_areas, excluding=excluding, seed=self.snapshot.number)
        return (found or suggest(self.areas, excluding=excluding, seed=self.snapshot.number))[:3]

    def standing(self, grant: str, cancel: str) -> list[Entry]:
        """The history of a grant and its cancel. Dismissing a review voids it, and its author's earlier reviews."""
        reviews = [remark for remark in self.snapshot.remarks if remark.review_state]
        dismissed = {each.author: each.id for each in reviews if each.review_state is ReviewState.DISMISSED}
        void = {each.key for each in reviews if each.id <= dismissed.get(each.author, 0)}
        return [
            each for each in self.ledger.history(grant, cancel) if each.command == cancel or each.remark_key not in void
        ]
