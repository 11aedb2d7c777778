"""Texts about /ok-to-test."""

from collections.abc import Sequence

from bot.messages.markup import code, commit, series

_WHO = "someone with write access or a member of the organisation"

NOT_TRUSTED = f"only {_WHO} can allow a pull request's code to run."
AMBIGUOUS = "two commits of this pull request start like that. Please look again, and give the whole id."
ALREADY_TRUSTED = "this author's pull requests are built without it, so there is nothing to allow or withdraw."


def not_allowed_yet(sha: str) -> str:
    return f"commit {commit(sha)} cannot run until {_WHO} comments `/ok-to-test`."


def wrong_commit(sha: str) -> str:
    return f"the pull request is now at {commit(sha)}. Please look at that commit and repeat the command."


def request(author: str, sha: str, reviewers: Sequence[str], is_first: bool, has_jobs: bool) -> str:
    who = f"A maintainer, such as {series(map(code, reviewers), 'or')}," if reviewers else "A maintainer"
    ask = f"{who} can start them by checking that commit {commit(sha)} is safe to run and commenting `/ok-to-test`."
    if is_first:
        why = "Builds run on this project's own machines, so they" if has_jobs else "This project's workflows"
        return f"Thank you, {code(author)}! {why} wait for a look.\n\n{ask}"
    return f"There is a new commit, so the builds wait again. {ask}"
