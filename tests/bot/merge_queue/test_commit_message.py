"""The message of a merge commit or a squash commit."""

from types import SimpleNamespace

import pytest

from pacegate_bot.merge_queue import commit_message
from pacegate_bot.model.commits import Commit, Signature
from pacegate_bot.settings.merge import MergeConfig
from tests.bot.merge_queue.values import NOW

SIGNED = "Signed-off-by: ana <ana@example.org>"


def commit(author, message="wip", parents=("parent",)):
    return Commit("sha", parents, Signature(author, f"{author}@example.org", NOW), message)


@pytest.fixture
def message(monkeypatch):
    monkeypatch.setattr(commit_message, "givers", lambda _: {"cy", "bo"})

    def write(title="Add x", body="Why.", method="merge", commits=(), template=()):
        snapshot = SimpleNamespace(
            title=title, number=7, author="ana", url="url", description=SimpleNamespace(body=body)
        )
        pull, approvals = SimpleNamespace(base_ref="main"), {"di": ["/approve"], "cancelled": []}
        context = SimpleNamespace(snapshot=snapshot, pull=pull, approvals=approvals)
        return commit_message.message_of(context, MergeConfig(**dict(template)), method, commits)

    return write


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("Add x (#7)", "Why.")),
        ({"title": " Add\n{x} "}, ("Add {x} (#7)", "Why.")),
        ({"body": "<!-- help -->\r\nOne.\r\nTwo.\r\n"}, ("Add x (#7)", "One.\nTwo.")),
        ({"title": "Add x [skip ci]", "body": "[no ci]"}, ("Add x (skip ci) (#7)", "(no ci)")),
        ({"template": {"title": "{title} [skip ci]"}}, ("Add x [skip ci]", "Why.")),
        (
            {"template": {"body": "{author}, {branch}, {url}; {reviewers}; {approvers}"}},
            ("Add x (#7)", "ana, main, url; bo, cy; di"),
        ),
        ({"commits": [commit("ana", SIGNED), commit("bo")]}, ("Add x (#7)", "Why.")),
    ],
)
def test_the_templates_are_filled_in(message, given, expected):
    assert message(**given) == expected


@pytest.mark.parametrize(
    ("body", "commits", "expected"),
    [
        pytest.param("Why.", [commit("ana")], "Why.", id="one author"),
        pytest.param("Why.", [commit("ana"), commit("bo", parents=("a", "b"))], "Why.", id="a merge is no authorship"),
        pytest.param(
            "Why.",
            [commit("ana"), commit("bo")],
            "Why.\n\nCo-authored-by: ana <ana@example.org>\nCo-authored-by: bo <bo@example.org>",
            id="two authors",
        ),
        pytest.param("", [commit("ana", SIGNED), commit("ana", SIGNED.upper())], SIGNED, id="each trailer once"),
        pytest.param("Why.\n\nFixes: 1", [commit("ana", SIGNED)], f"Why.\n\nFixes: 1\n{SIGNED}", id="one block"),
    ],
)
def test_a_squash_keeps_the_credits_as_trailers(message, body, commits, expected):
    assert message(body=body, method="squash", commits=commits)[1] == expected
