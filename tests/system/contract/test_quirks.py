"""Answers of GitHub's that its schemas do not show: costs, redirects, timeouts, and refusals that mislead."""

import graphql
import pytest

from pacegate.playground.github.graph.cost import points
from pacegate_bot.github.authors import is_member
from pacegate_bot.github.errors import Refused, Unavailable
from pacegate_bot.github.payloads import login_of
from pacegate_bot.github.snapshot import read_snapshot
from tests.support.tools import ROOT
from tests.system.contract.calls import Calls

HOLD = "do-not-merge/hold"


def test_every_query_costs_one_point():
    queries = graphql.parse((ROOT / "bot/pacegate_bot/github/queries.graphql").read_text())
    names = [each.name.value for each in queries.definitions if isinstance(each, graphql.OperationDefinitionNode)]
    assert {name: points(queries, name, {}) for name in names} == dict.fromkeys(names, 1)

    assert points(queries, "Sweep", {"size": 100}) == 2
    nested = "{ repositories(first: 100) { issues(first: 50) { labels(first: 60) { name } } } }"
    assert points(graphql.parse(nested), None, {}) == 51  # GitHub's own worked example


@pytest.mark.parametrize(
    ("account", "login"),
    [
        ({"login": "Copilot", "type": "Bot"}, "copilot[bot]"),
        ({"login": "tidy[bot]", "type": "Bot"}, "tidy[bot]"),
        ({"login": "tidy", "__typename": "Bot"}, "tidy[bot]"),
        ({"login": "ana", "__typename": "Mannequin"}, "ghost"),
        ({"login": "Ana", "type": "User"}, "ana"),
    ],
)
def test_only_a_person_has_a_persons_login(account, login):
    assert login_of(account) == login


@pytest.mark.long
@pytest.mark.parametrize("enterprise", [False, True])
def test_a_repository_that_is_renamed_during_a_reconcile_gets_its_writes(make_scene, enterprise):
    scene = make_scene(private=True, enterprise=enterprise)
    scene.open()
    scene.comment("bo", "/lgtm")
    scene.comment("bo", "/lgtm cancel\n/hold", settle=False)
    with scene.hub.hooks.held():
        scene.hub.move(scene.who("root"), scene.world.repository, scene.world.repository.owner, "renamed")

    asked = scene.requests_during(scene.settle)
    assert scene.labels == {HOLD}
    assert {each.status for each in asked} >= {301, 307}


@pytest.mark.long
def test_a_write_follows_no_redirect_to_another_issue_or_host(scene):
    writes = Calls(scene).writes(scene.pull.issue)
    for location in (
        f"{scene.hub.url}/repositories/7/issues/9/labels",
        "http://other.test/repositories/7/issues/1/labels",
    ):
        scene.fail("POST .*/labels", status=307, body={}, headers={"Location": location})
        with pytest.raises(Unavailable, match=f"has moved to {location}"):
            writes.add_labels(["bug"])
        assert scene.world.exchanges[-1].status == 307


@pytest.mark.long
def test_a_reply_that_was_submitted_too_quickly_is_sent_later(scene):
    refusal = {"message": "Validation Failed", "errors": [{"code": "abuse", "message": "was submitted too quickly"}]}
    scene.fail("POST .*/comments", status=422, body=refusal)
    scene.comment("zed", "/assign org/team")
    assert scene.said("cannot be a GitHub login") == []
    scene.wait(minutes=2)
    assert len(scene.said("cannot be a GitHub login")) == 1


@pytest.mark.long
def test_a_locked_conversation_holds_back_no_other_write(scene):
    scene.pull.issue.is_locked = True
    scene.comment("bo", "/assign org/team")
    scene.comment("bo", "/close")
    assert (scene.pull.issue.is_open, scene.said("cannot be a GitHub login")) == (False, [])


@pytest.mark.long
def test_a_sweep_that_times_out_goes_on_in_small_pages(scene):
    with scene.hub.hooks.held():
        scene.comment("bo", "/hold", settle=False)
    scene.harness.start_service()  # which has not seen a page of this size answered quickly
    scene.tick(300)
    scene.fail("POST /graphql", status=504)
    sweeps = [each for each in scene.requests_during(scene.settle) if (each.sent or {}).get("operationName") == "Sweep"]
    assert [(each.status, each.sent["variables"].get("size")) for each in sweeps] == [(504, None), (200, 25)]
    assert HOLD in scene.labels


@pytest.mark.long
def test_refusals_and_empty_answers_say_what_is_wrong(scene):
    calls = Calls(scene)
    with pytest.raises(Refused, match="Validation Failed: a label's name is 1 to 50 characters"):
        calls.writes(scene.pull.issue).add_labels(["x" * 51])
    for body in ("", {"data": None}):
        scene.fail("POST /graphql", status=200, body=body)
        with pytest.raises(Unavailable, match="answer to the query Snapshot is empty"):
            read_snapshot(calls.remote, 1)

    scene.fail("GET /orgs/acme/", status=403, body={"message": "the `acme` organization has an IP allow list enabled"})
    assert not is_member(calls.remote, "acme", "zed")
