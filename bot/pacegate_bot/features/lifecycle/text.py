"""Reminders, stale warnings, and replies to /snooze and /turn."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pacegate_bot.messages.actions import address_author
from pacegate_bot.messages.markdown import bullets, code, link, paragraphs, plain, series
from pacegate_bot.model.decision import Party, Requirement
from pacegate_bot.model.facts import UserComment
from pacegate_runner.figures import counted

NO_LABELS = "this repository has no labels that show whom a pull request is waiting on."
NOTHING_TO_SNOOZE = "this repository sends no reminders."
MAY_NOT_SNOOZE = "only the author, collaborators and members of the organisation can snooze reminders."
HOW_LONG = "say for how long, from an hour to a year, as in `/snooze 12h`, `/snooze 3d` or `/snooze 2w`."
MERGE = "merge it: it meets every requirement"
ANSWER = "answer the reviewers"


class Subject(NamedTuple):
    author: str
    is_pull: bool
    actions: Sequence[str]

    @property
    def opening(self) -> str:
        return address_author(self.author, "pull request" if self.is_pull else "issue")


def answer_question(question: UserComment) -> str:
    return f"answer {link('what the author asked', question.url)}"


def answer_about(failure: str) -> str:
    return f"answer the author's comment about {code(failure)}"


def action_for(requirement: Requirement) -> str:
    if requirement.party is Party.MACHINES:
        return f"see why it still waits for {code(requirement.what)}"
    return requirement.action or f"help with what it still needs: {plain(requirement.what)}"


def snoozed(until: datetime) -> str:
    return f"I will send no reminders here until {until.day} {until:%B %Y}."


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
    opening = f"This pull request has been waiting for {_time(waited)}."
    return paragraphs(opening, *asked, "`/snooze 2w` pauses these reminders.")


def warning(subject: Subject, waited: timedelta, grace: timedelta | None) -> str:
    return paragraphs(
        f"{subject.opening} has been waiting for its author for {_time(waited)}, so I am marking it as stale.",
        f"To move it forward, {_please(subject.actions)}" if subject.actions else None,
        f"Any comment keeps it open; without one, I will close it in {_time(grace)}." if grace else None,
    )


def closing(subject: Subject) -> str:
    return (
        f"{subject.opening} has had no activity, so I am closing it for now. This is not a rejection, and thank you "
        "for your time! Whenever you want to pick it up again, comment `/reopen`"
        + (" before you push." if subject.is_pull else ".")
    )
