"""What the people and the external CI of a large project do in a day, drawn at random."""

import json
import random
from collections.abc import Callable

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.checks import Checks
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.state import Account
from pacegate.playground.world import Setup, World
from pacegate_runner.protocol import Device, Offer

HOLD = "do-not-merge/hold"
MAINTAINERS = [f"maintainer{number}" for number in range(10)]
OFFER = Offer(instance="a", name="a", device=Device(kind="cpu", name="cpu"))

_AUTHORS = [f"author{number}" for number in range(100)]
_AREAS = [f"area{number}" for number in range(20)]
_CONFIG = {
    "jobs": {"unit": {"run": "true"}},
    "labels": {"size": True, "needs_rebase": True},
    "merge": {"method": "squash"},
    "turn_labels": True,
    "reminders": {"per_day": 200},
    "stale": True,
}
_LIVELY = 150  # the newest pull requests, which get four fifths of the attention


def owners_file(approvers: list[str]) -> str:
    return json.dumps({"approvers": approvers, "reviewers": MAINTAINERS})


def author_of(pull: Conversation) -> Account:
    assert pull.issue.author, "no account is deleted here"
    return pull.issue.author


PROJECT = Setup(
    people=dict.fromkeys([*MAINTAINERS, *_AUTHORS], "write"),
    labels=["bug", "docs"],
    files={".github/pacegate.yaml": json.dumps(_CONFIG), "OWNERS": owners_file(MAINTAINERS[:3])}
    | {f"{area}/OWNERS": owners_file([MAINTAINERS[place % 10]]) for place, area in enumerate(_AREAS)},
)


class Traffic:
    """Generates events. Each is one action, and raises at least one webhook."""

    def __init__(self, world: World, seed: int = 0) -> None:
        self._world, self._hub, self._chance = world, world.hub, random.Random(seed)
        self._checks = Checks(world.hub, world.repository)
        self._pulls: list[Conversation] = []
        self.holds: list[Conversation] = []  # whose label a command has just asked for
        self._shares: dict[Callable[[Conversation], object], float] = {
            self._report_a_check: 40,
            lambda pull: pull.comment(author_of(pull), "Thanks, I have changed that."): 14,
            lambda pull: pull.comment(self._maintainer(), "Why is this needed? " * 10): 14,
            lambda pull: pull.review(self._maintainer(), "COMMENTED", inline=["A nit.", "Another."]): 9,
            self._push: 8,
            lambda pull: pull.comment(self._maintainer(), "/lgtm"): 3,
            lambda pull: pull.comment(self._hub.account(MAINTAINERS[0]), "/approve"): 3,
            lambda pull: pull.comment(self._maintainer(), self._chance.choice(["/label bug", "/remove-label bug"])): 3,
            lambda pull: pull.comment(self._maintainer(), "/retest"): 1,
            lambda pull: pull.add_label(self._maintainer(), "docs"): 2,
            self.hold_or_release: 2,
            lambda pull: pull.set_open(author_of(pull), False): 1,
        }

    def open_pulls(self) -> list[Conversation]:
        self._pulls = [each for each in self._pulls if each.issue.is_open]
        return self._pulls

    def open_one(self) -> Conversation:
        author, number = self._hub.account(self._chance.choice(_AUTHORS)), len(self._world.repository.issues) + 1
        self._pulls.append(self._world.branches.open_pull(author, self._edit(number), f"Change {number}", "Why. " * 50))
        return self._pulls[-1]

    def one_event(self, keep_open: int) -> None:
        if len(pulls := self.open_pulls()) < keep_open:
            self.open_one()
        else:
            (act,) = self._chance.choices(list(self._shares), list(self._shares.values()))
            act(self._chance.choice(pulls[-_LIVELY:] if self._chance.random() < 0.8 else pulls))

    def hold_or_release(self, pull: Conversation) -> None:
        if any(label.name == HOLD for label in pull.issue.labels):
            pull.comment(self._hub.account(MAINTAINERS[0]), "/hold cancel")
        else:
            pull.comment(self._hub.account(MAINTAINERS[0]), "/hold")
            self.holds.append(pull)

    def _maintainer(self) -> Account:
        return self._hub.account(self._chance.choice(MAINTAINERS))

    def _edit(self, number: int) -> Edit:
        return Edit({f"{_AREAS[number % len(_AREAS)]}/part{number}.py": f"x = {self._chance.random()}\n" * 30})

    def _push(self, pull: Conversation) -> None:
        self._world.branches.push(author_of(pull), pull.pull, self._edit(pull.issue.number))

    def _report_a_check(self, pull: Conversation) -> None:
        vendor = self._hub.vendor("outside-ci").account
        (state,) = self._chance.choices(["success", "pending", "failure"], [8, 1.5, 0.5])
        self._checks.set_status(vendor, pull.pull.head_sha, self._chance.choice(["lint", "docs"]), state)
