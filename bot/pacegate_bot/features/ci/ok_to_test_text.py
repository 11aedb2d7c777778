"""Replies to /ok-to-test, and the comment that asks for it."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, commit, series

_WHO = "someone with write access or a member of the organisation"

TITLE = "Builds"
NOT_TRUSTED = f"only {_WHO} can allow a pull request's code to run."
AMBIGUOUS = "two commits of this pull request start with that prefix. Please check again, and give the full SHA."
ALREADY_TRUSTED = "this author's pull requests are built without `/ok-to-test`, so there is nothing to withdraw."


def not_allowed_yet(sha: str) -> str:
    return f"commit {commit(sha)} cannot run until {_WHO} comments `/ok-to-test`."


def wrong_commit(sha: str) -> str:
    return f"the pull request is now at {commit(sha)}. Please look at that commit and repeat the command."


def _how_to_start(sha: str, reviewers: Sequence[str]) -> str:
    who = f"A maintainer, such as {series(map(code, reviewers), 'or')}," if reviewers else "A maintainer"
    return f"{who} can start them by checking that commit {commit(sha)} is safe to run and commenting `/ok-to-test`."


def wait(sha: str, reviewers: Sequence[str], has_jobs: bool) -> str:
    why = "Builds run on this project's own machines, so they" if has_jobs else "This project's workflows"
    return f"{why} wait until the change has been checked.\n\n{_how_to_start(sha, reviewers)}"


def request(author: str, sha: str, reviewers: Sequence[str], is_first: bool, has_jobs: bool) -> str:
    if is_first:
        return f"Thank you, {code(author)}! {wait(sha, reviewers, has_jobs)}"
    return f"There is a new commit, so the builds wait again. {_how_to_start(sha, reviewers)}"
