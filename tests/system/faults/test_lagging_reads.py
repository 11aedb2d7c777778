"""What the fault run found: a read that trails a webhook or the bot's own write, and an answer that is lost."""

import copy
from contextlib import contextmanager

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.faults import Race
from tests.support.scene import config, configured

pytestmark = pytest.mark.long


@contextmanager
def reads_showing(scene, past):
    scene.hub.faults.stale[past.id] = past
    yield
    scene.hub.faults.stale.clear()
    scene.wait(minutes=6)


def state_now(scene):
    return copy.deepcopy(scene.world.repository)


def overtaken(scene, login, first, second):
    """The bot obeys `first` after `second` was written, and then reads of `second` but not of what it did itself."""
    scene.comment(login, first, settle=False)
    past = state_now(scene)
    with scene.hub.hooks.held() as late:
        scene.comment(login, second, settle=False)
    with_both = state_now(scene)
    scene.hub.faults.stale[past.id] = past
    scene.settle()
    with reads_showing(scene, with_both):
        scene.hub.hooks.waiting += late
        scene.settle()


def test_a_command_does_not_overtake_one_that_a_read_does_not_show_yet(scene):
    with reads_showing(scene, state_now(scene)):
        with scene.hub.hooks.held():
            scene.comment("bo", "/retitle First", settle=False)
        scene.comment("bo", "/retitle Second")

    assert scene.pull.issue.title == "Second"


def test_a_hold_does_not_wait_for_the_read_to_catch_up(scene):
    with reads_showing(scene, state_now(scene)):
        scene.comment("bo", "/hold")
        assert scene.labels == {"do-not-merge/hold"}


def test_a_command_is_not_refused_on_a_read_from_before_the_reopening(scene):
    scene.act(scene.pull.set_open, "zed", False)
    with reads_showing(scene, state_now(scene)):
        scene.act(scene.pull.set_open, "zed", True)
        scene.comment("bo", "/lgtm")

    assert scene.labels == {"lgtm"}


@pytest.mark.parametrize(("first", "second"), [("/label bug", "/remove-label bug"), ("/hold", "/unhold")])
def test_a_label_is_removed_although_the_read_does_not_show_it_yet(scene, first, second):
    overtaken(scene, "zed", first, second)

    assert scene.labels == set()


def test_a_label_is_added_although_the_read_still_shows_it(scene):
    scene.comment("zed", "/label bug")
    overtaken(scene, "zed", "/remove-label bug", "/label bug")

    assert scene.labels == {"bug"}


def test_it_is_reopened_although_the_read_does_not_show_it_closed_yet(scene):
    overtaken(scene, "zed", "/close", "/reopen")

    assert scene.pull.issue.is_open


def test_a_label_that_a_read_does_not_show_yet_stays_the_bots_own(make_scene):
    scene = make_scene(configured(labels={"paths": {"code": "src/**"}}))
    scene.open(settle=False)
    with reads_showing(scene, state_now(scene)):
        scene.settle()
    assert scene.labels == {"code"}
    scene.act(scene.world.branches.push, "zed", scene.pull.issue, Edit({"other": ""}, delete=["src/x.py"]))

    assert scene.labels == set()


def test_a_read_from_before_the_last_push_is_no_return_to_the_old_commit(make_scene):
    scene = make_scene(config(unit={"run": "true"}))
    scene.open("cy")
    past = state_now(scene)
    scene.push()
    scene.comment("bo", "/lgtm")
    with reads_showing(scene, past):
        scene.look_again()

    assert (scene.labels, len(scene.said("BUILD STARTED"))) == ({"lgtm"}, 2)


def test_a_close_whose_answer_is_lost_is_confirmed_once(scene):
    scene.fail(r"PATCH .*/issues/\d", after_acting=True)
    scene.comment("zed", "/close")
    scene.wait(seconds=10)
    scene.comment("zed", "/close")

    assert (scene.pull.issue.is_open, len(scene.said("Closed"))) == (False, 1)


def test_a_command_on_a_closed_pull_request_is_found_without_its_webhook(scene):
    scene.comment("zed", "/close")
    scene.wait(minutes=11)
    with scene.hub.hooks.held():
        scene.comment("zed", "/reopen", settle=False)
    scene.wait(minutes=6)

    assert scene.pull.issue.is_open


def test_a_locked_conversation_is_not_tried_for_ever(make_scene):
    scene = make_scene()
    scene.open(settle=False).issue.is_locked = True
    scene.hub.hooks.deliver_all()
    scene.comment("bo", "/lgtm\n/label nonesuch")

    assert (scene.labels, scene.said(), scene.is_idle()) == ({"lgtm"}, [], True)


def test_a_read_from_before_our_merge_does_not_put_it_back_in_line(make_scene):
    scene = make_scene(
        configured(merge={"method": "squash"}, jobs={"e2e": {"run": "true", "level": "L2"}}), run_jobs=True
    )
    stale = scene.hub.faults.stale
    scene.hub.faults.races.append(
        Race("PUT .*/merge", lambda: stale.update({scene.world.repository.id: state_now(scene)}))
    )
    scene.open("cy")
    scene.comment("ana", "/lgtm\n/approve")
    scene.wait(seconds=20)
    stale.clear()
    scene.wait(minutes=6)

    status = scene.world.repository.latest_statuses(scene.pull.issue.head_sha)["pacegate"]
    assert (scene.pull.issue.state, status.state, len(scene.said("BUILD STARTED"))) == ("merged", "success", 1)
