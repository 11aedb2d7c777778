"""Requests to join GitHub's merge queue, and other outbox writes, when GitHub refuses them."""

from datetime import timedelta

import pytest

from pacegate.playground.github.checks import Checks
from pacegate.playground.github.merge_queue import MergeQueue
from pacegate.playground.github.state import Queue
from tests.bot.merge_queue.steps import advance_clock
from tests.support.scene import configured

pytestmark = pytest.mark.long

NO_NODE = {"status": 422, "body": {"message": "Could not resolve to a node with the global id of 'PR_1'."}}


@pytest.fixture
def scene(make_scene):
    scene = make_scene(configured(merge={"queue": "github"}, lgtm={"required": 0}, checks={"ignore": ["lint", "docs"]}))
    scene.world.repository.queues["main"] = Queue(required=("pacegate",))
    return scene


def is_queued(scene):
    return scene.world.repository.queue_entry(scene.pull.issue) is not None


def enqueue_attempts(scene):
    return sum(each.path == "/graphql" and each.sent["operationName"] == "Enqueue" for each in scene.world.exchanges)


def report(scene, name, state):
    scene.act(Checks(scene.hub, scene.world.repository).set_status, "cy", scene.head, name, state)


def test_enqueueing_is_retried_until_github_knows_mergeability_and_commands_are_answered_meanwhile(scene):
    scene.hub.roughness.mergeability_lag = timedelta(seconds=100)
    scene.open("ana")
    scene.comment("ana", "/assign bo")
    assert (is_queued(scene), len(scene.pull.issue.assignees)) == (False, 1)
    advance_clock(scene, 150, 10)
    assert (is_queued(scene), scene.said("refused")) == (True, [])


def test_a_hold_ends_the_attempts(scene):
    scene.hub.roughness.mergeability_lag = timedelta(seconds=20)
    scene.open("ana")
    scene.comment("bo", "/hold")
    advance_clock(scene, 60, 20)
    assert (is_queued(scene), enqueue_attempts(scene), scene.said("refused")) == (False, 1, [])


def test_a_persistent_refusal_is_reported_once_and_retried_when_a_check_changes(scene):
    scene.world.repository.queues["main"].required += ("lint",)
    scene.open("ana")
    advance_clock(scene, 720, 60)
    assert enqueue_attempts(scene) == 9
    report(scene, "docs", "success")
    advance_clock(scene, 720, 60)
    (comment,) = scene.said("GitHub refused")
    assert (enqueue_attempts(scene), "when a review or a check changes" in comment) == (18, True)

    report(scene, "lint", "success")
    assert is_queued(scene)
    scene.act(MergeQueue(scene.hub, scene.world.repository).dequeue, "bo", scene.pull.issue)
    report(scene, "docs", "failure")
    assert not is_queued(scene)  # what a person removes stays out


def test_enqueueing_is_retried_when_a_review_comes(scene):
    queue = scene.world.repository.queues.pop("main")
    scene.open("ana")
    advance_clock(scene, 60, 10)
    scene.world.repository.queues["main"] = queue
    scene.look_again()
    assert (enqueue_attempts(scene), is_queued(scene), len(scene.said("GitHub refused"))) == (3, False, 1)
    scene.act(scene.pull.review, "bo", "APPROVED", "")
    assert is_queued(scene)


@pytest.mark.parametrize("refusal", [NO_NODE, {"status": 404, "body": {"message": "Not Found"}}])
def test_a_command_is_not_lost_to_a_server_that_lags(make_scene, refusal):
    scene = make_scene()
    scene.open("ana")
    scene.fail("POST .*/assignees", **refusal)
    scene.fail("PATCH .*/issues/1$", **refusal)
    scene.fail("POST .*/requested_reviewers", **refusal)
    scene.comment("ana", "/assign bo\n/retitle Better\n/cc cy")
    advance_clock(scene, 15)
    assert "cy" in scene.pull.issue.requested
    assert ([each.login for each in scene.pull.issue.assignees], scene.pull.issue.title) == (["bo"], "Better")


def test_a_write_that_is_always_refused_stops_blocking_the_next(make_scene):
    scene = make_scene()
    scene.open("ana")
    scene.fail("POST .*/assignees", times=100, **NO_NODE)
    scene.comment("ana", "/assign bo\n/retitle Better")
    advance_clock(scene, 600, 60)
    assert (scene.pull.issue.title, scene.hub.faults.planned[0].times) == ("Better", 91)
