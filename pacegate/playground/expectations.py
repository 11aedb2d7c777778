"""Checks a pull request or issue against a rehearsal's `expect` step, and describes each mismatch."""

from collections.abc import Iterable, Iterator

from pacegate.playground.fake_ci import FakeCI
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.state import Account, CommitStatus, Issue, Pull, Text
from pacegate.playground.script import Expectation


def misses(
    expected: Expectation, conversation: Conversation, status: CommitStatus | None, bot: Account
) -> Iterator[str]:
    issue = conversation.issue
    yield from _in_labels(expected, {label.name.lower() for label in issue.labels})
    yield from _in_comments(expected, [text.body for text in issue.comments if text.author == bot])
    yield from _in_folding(expected, [text for text in issue.comments if text.author == bot])
    yield from _in_status(expected, status)
    yield from _in_ci(expected, FakeCI(conversation) if isinstance(issue, Pull) else None)
    yield from _in_details(expected, issue)
    yield from _in_people("assignees", expected.assignees, (person.login for person in issue.assignees))
    yield from _in_people("reviewers", expected.reviewers, issue.requested if isinstance(issue, Pull) else ())


def _in_labels(expected: Expectation, labels: set[str]) -> Iterator[str]:
    yield from (f"the label '{name}' is missing" for name in expected.labels if name.lower() not in labels)
    yield from (f"the label '{name}' is present" for name in expected.no_labels if name.lower() in labels)


def _in_comments(expected: Expectation, comments: list[str]) -> Iterator[str]:
    said, last = "\n".join(comments), comments[-1] if comments else ""
    yield from (f"the bot has not said '{words}'" for words in expected.says if words not in said)
    yield from (f"the bot has said '{words}'" for words in expected.never_says if words in said)
    yield from (f"the bot's last comment does not say '{words}'" for words in expected.last_says if words not in last)
    if expected.comments not in (None, len(comments)):
        yield f"the number of the bot's comments is {len(comments)}, not {expected.comments}"


def _in_folding(expected: Expectation, comments: list[Text]) -> Iterator[str]:
    for kind, wanted, is_hidden in (("folded", expected.folded, True), ("unfolded", expected.unfolded, False)):
        said = "\n".join(text.body for text in comments if bool(text.minimized_as) == is_hidden)
        yield from (f"no {kind} comment of the bot says '{words}'" for words in wanted if words not in said)


def _in_status(expected: Expectation, status: CommitStatus | None) -> Iterator[str]:
    state, description = (status.state, status.description or "") if status else ("absent", "")
    if expected.status not in (None, state):
        yield f"the status is {state}, not {expected.status}"
    says = f"the status says '{description}'"
    yield from (f"{says}, without '{each}'" for each in expected.needs if each not in description)
    yield from (f"{says}, with '{each}'" for each in expected.never_needs if each in description)


def _in_ci(expected: Expectation, ci: FakeCI | None) -> Iterator[str]:
    for kind, wanted, found in (
        ("workflow", expected.workflows, ci.workflow_states() if ci else {}),
        ("check", expected.checks, ci.check_states() if ci else {}),
    ):
        for name, state in wanted.items():
            if (actual := found.get(name, "absent")) != state:
                yield f"the {kind} '{name}' is {actual}, not {state}"


def _in_details(expected: Expectation, issue: Issue) -> Iterator[str]:
    for what, wanted, actual in (
        ("state", expected.state, issue.state),
        ("title", expected.title, issue.title),
        ("milestone", expected.milestone, issue.milestone.title if issue.milestone else ""),
    ):
        if wanted not in (None, actual):
            yield f"the {what} is '{actual}', not '{wanted}'"


def _in_people(what: str, wanted: Iterable[str] | None, actual: Iterable[str]) -> Iterator[str]:
    def listed(names: Iterable[str]) -> str:
        return f"[{', '.join(sorted({name.lower() for name in names}))}]"

    if wanted is not None and (found := listed(actual)) != listed(wanted):
        yield f"the {what} are {found}, not {listed(wanted)}"
