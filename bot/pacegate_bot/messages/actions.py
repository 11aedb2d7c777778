"""Texts about whose turn it is: reminders, and the warning and closing of what is stale."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pacegate_bot.messages.markdown import bullets, code, link, paragraphs, plain, series
from pacegate_bot.model.decision import Party, Requirement
from pacegate_bot.model.facts import GHOST, Person, Thread, UserComment
from pacegate_runner.figures import counted

NO_LABELS = "this repository has no labels for whose turn it is."
FOR_THOSE_INVOLVED = "only the author, collaborators and members of the organisation can say whose turn it is."
NOTHING_TO_SNOOZE = "this repository sends no reminders."
MAY_NOT_SNOOZE = "only the author, collaborators and members of the organisation can."
HOW_LONG = "say for how long, from an hour to a year, as in `/snooze 12h`, `/snooze 3d` or `/snooze 2w`."

REVIEW = "review it, and `/lgtm` if it looks good"
APPROVE = "`/approve` the files that you own, or say what is missing"
ALLOW = "check that it is safe to run, and comment `/ok-to-test`"
LOOK_AGAIN = "look again: the author has answered your request for changes"
RESOLVE = "resolve the threads that have been answered"
LIFT = "`/unhold` it, if the reason for the hold is gone"
MERGE = "merge it: it lacks nothing"
ANSWER = "answer the reviewers"


class Subject(NamedTuple):
    author: str
    is_pull: bool
    deeds: Sequence[str]

    @property
    def opening(self) -> str:
        return this_of(self.author, "pull request" if self.is_pull else "issue")


def this_of(author: str, kind: str) -> str:
    """Opens a sentence, with a mention of the author if that is a person."""
    return f"This {kind}" if author == GHOST or Person(author).is_bot else f"@{author}, this {kind}"


def answer_review(review: UserComment) -> str:
    return f"make or discuss {link(f'the changes that {code(review.author)} asked for', review.url)}"


def answer_threads(threads: Sequence[Thread]) -> str:
    places = series((link(code(each.path), each.url) for each in threads), limit=6)
    return f"answer the {'thread' if len(threads) == 1 else 'threads'} on {places}"


def answer_question(question: UserComment) -> str:
    return f"answer {link('what the author asked', question.url)}"


def answer_about(failure: str) -> str:
    return f"answer the author's comment about {code(failure)}"


def fix(name: str) -> str:
    return f"fix {code(name)}, which failed"


def run_again(name: str) -> str:
    return f"run {code(name)} again with {code(f'/test {name}')}: it was asked for, and has not passed"


def rebase(branch: str) -> str:
    return f"rebase it onto {code(branch)}"


def deed_of(requirement: Requirement) -> str:
    if requirement.party is Party.MACHINES:
        return f"see why it still waits for {code(requirement.what)}"
    return requirement.deed or f"see to what it needs: {plain(requirement.what)}"


def snoozed(until: datetime) -> str:
    return f"I will keep quiet here until {until.day} {until:%B %Y}."


def _time(span: timedelta) -> str:
    hours = max(round(span / timedelta(hours=1)), 1)
    return counted(hours // 24, "day") if hours >= 24 else counted(hours, "hour")


def _please(actions: Sequence[str]) -> str:
    unique = list(dict.fromkeys(actions))
    return f"please {unique[0]}." if len(unique) == 1 else f"please:\n\n{bullets(unique, 10)}"


def reminder(requests: Mapping[tuple[str, ...], Sequence[str]], waited: timedelta) -> str:
    asked = (
        f"{series((f'@{login}' for login in people), 'or')}, {_please(actions)}" for people, actions in requests.items()
    )
    return paragraphs(f"This pull request has been waiting for {_time(waited)}.", *asked, "`/snooze 2w` quiets me.")


def warning(subject: Subject, waited: timedelta, grace: timedelta | None) -> str:
    return paragraphs(
        f"{subject.opening} has been waiting for its author for {_time(waited)}, so I am marking it as stale.",
        f"To move it on, {_please(subject.deeds)}" if subject.deeds else None,
        f"Any comment keeps it open; without one, I will close it in {_time(grace)}." if grace else None,
    )


def farewell(subject: Subject) -> str:
    return (
        f"{subject.opening} has stayed quiet, so I am closing it for now. That is no judgement of it, and thank you "
        "for your time! Whenever you want to pick it up again, comment `/reopen`"
        + (" before you push." if subject.is_pull else ".")
    )
