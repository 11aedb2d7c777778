"""Phrases that say what someone should do about a requirement. A reminder puts "please" before each."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, link, series
from pacegate_bot.model.facts import GHOST, Person, Thread, UserComment

REVIEW = "review it, and `/lgtm` if it looks good"
APPROVE = "`/approve` the files that you own, or say what is missing"
ALLOW = "check that it is safe to run, and comment `/ok-to-test`"
LOOK_AGAIN = "review it again: the author has answered your request for changes"
RESOLVE = "resolve the threads that have been answered"
LIFT = "`/unhold` it, if the reason for the hold is gone"


def address_author(author: str, kind: str) -> str:
    """Return the start of a sentence about a pull request or issue, mentioning its author if that is a person."""
    return f"This {kind}" if author == GHOST or Person(author).is_bot else f"@{author}, this {kind}"


def answer_review(review: UserComment) -> str:
    return f"make or discuss {link(f'the changes that {code(review.author)} asked for', review.url)}"


def answer_threads(threads: Sequence[Thread]) -> str:
    places = series((link(code(each.path), each.url) for each in threads), limit=6)
    return f"answer the {'thread' if len(threads) == 1 else 'threads'} on {places}"


def fix(name: str) -> str:
    return f"fix {code(name)}, which failed"


def run_again(name: str) -> str:
    return f"run {code(name)} again with {code(f'/test {name}')}: it was asked for, and has not passed"


def rebase(branch: str) -> str:
    return f"rebase it onto {code(branch)}"
