"""Races between grants and pushes, with webhooks late, repeated or out of order and reads that lag."""

import copy
from contextlib import nullcontext

import pytest

from pacegate_bot.model.facts import GHOST
from tests.support.scene import config

pytestmark = pytest.mark.long


def test_an_lgtm_in_the_same_second_as_a_push_is_asked_for_again(scene):
    scene.push()
    scene.pull.comment(scene.who("bo"), "/lgtm")
    scene.settle()

    assert scene.labels == set()
    assert scene.said("Please look at it and repeat the command")


def test_an_lgtm_whose_webhook_arrives_after_a_push_does_not_cover_it(scene):
    with scene.hub.hooks.held() as late:
        scene.comment("bo", "/lgtm", settle=False)
    scene.push()
    scene.tick()
    scene.hub.hooks.waiting += late
    scene.settle()

    assert scene.labels == set()
    assert len(scene.said("repeat the command")) == 1


def test_a_review_begun_before_a_push_does_not_lgtm_it(scene):
    reviewed = scene.head
    scene.push()
    scene.act(scene.pull.review, "bo", "COMMENTED", "/lgtm", commit=reviewed)

    assert scene.labels == set()


def test_returning_to_a_reviewed_commit_needs_a_new_lgtm(scene):
    reviewed = scene.head
    scene.comment("bo", "/lgtm")
    scene.push(settle=False)
    scene.act(scene.world.branches.force_push, "zed", scene.pull.issue, reviewed)

    assert scene.labels == set()


def test_a_new_base_branch_removes_the_lgtm(scene):
    scene.land({"old": "1"}, branch="release")
    scene.comment("bo", "/lgtm")
    scene.act(scene.world.branches.retarget, "zed", scene.pull.issue, "release")

    assert scene.labels == set()
    assert scene.said("now targets `release`")


def test_delivering_every_webhook_again_in_reverse_changes_nothing(scene):
    scene.comment("zed", "/label bug\n/lgtm")
    scene.comment("zed", "/remove-label bug")
    scene.push()
    scene.comment("bo", "/lgtm")
    scene.tick()
    scene.hub.hooks.waiting += [event for event, _ in reversed(scene.hub.hooks.delivered)]

    assert [each for each in scene.requests_during(scene.settle) if each.is_write] == []
    assert scene.labels == {"lgtm"}


def test_a_command_edited_before_its_webhook_arrives_still_counts_as_first_written(scene):
    scene.comment("bo", "/lgtm")
    with scene.hub.hooks.held() as late:
        cancel = scene.comment("ana", "/lgtm cancel", settle=False)
    scene.act(scene.pull.edit, "bo", cancel, "fine")
    scene.hub.hooks.waiting += late
    scene.settle()

    assert scene.labels == set()


def test_a_snapshot_that_lags_a_push_is_read_again(scene):
    scene.comment("bo", "/lgtm")
    scene.hub.faults.stale[scene.world.repository.id] = copy.deepcopy(scene.world.repository)
    assert [each for each in scene.requests_during(scene.push) if each.is_write] == []

    scene.hub.faults.stale.clear()
    scene.wait(seconds=3)
    assert scene.labels == set()
    scene.comment("bo", "/lgtm")
    assert scene.labels == {"lgtm"}


def test_a_dismissed_review_grants_nothing(scene):
    review = scene.act(scene.pull.review, "ana", "APPROVED", "/lgtm")
    assert scene.labels == {"lgtm", "approved"}
    scene.act(scene.pull.dismiss, "bo", review)
    assert scene.labels == set()


def test_access_bypasses_the_cache_for_a_grant(scene):
    scene.comment("bo", "/lgtm\n/lgtm cancel")
    del scene.world.repository.roles["bo"]
    scene.comment("bo", "/lgtm")

    assert scene.labels == set()


def test_a_webhook_about_access_ends_cached_trust(make_scene):
    scene = make_scene(config(unit={"run": "true"}))
    scene.open("bo")
    del scene.world.repository.roles["bo"]
    scene.hub.emit(scene.world.repository, "member", scene.who("root"), action="removed")
    scene.look_again()

    assert scene.said("no longer allowed to run")


def test_a_deleted_account_has_no_rights(make_scene):
    scene = make_scene(config(unit={"run": "true"}), people={"ana": "write", GHOST: "admin"})
    with scene.hub.hooks.held():
        scene.open("ana", settle=False).issue.author = None
    scene.wait(minutes=6)

    assert scene.labels == {"needs-ok-to-test"}
    assert not scene.said("BUILD STARTED")


def test_a_lax_branch_cannot_turn_the_status_green_for_the_same_commit_on_main(scene):
    scene.land({"OWNERS": "approvers: [bo]"}, branch="lax")
    on_main = scene.pull
    scene.pull = scene.act(scene.world.branches.open_pull, "zed", scene.head, "The same", base="lax")
    scene.comment("bo", "/lgtm\n/approve")
    assert scene.labels == {"lgtm", "approved"}
    assert scene.status == ("pending", "Needs #1 ready too or closed (same commit).")

    scene.act(on_main.set_open, "zed", False)
    assert scene.status == ("success", "Ready to merge.")


@pytest.mark.parametrize("webhooks", ["delivered", "lost"])
def test_an_inline_comment_on_an_older_commit_does_not_cover_the_newer(scene, webhooks):
    reviewed = scene.head
    scene.push()
    with scene.hub.hooks.held() if webhooks == "lost" else nullcontext():
        scene.act(scene.pull.review, "bo", "COMMENTED", inline=["/lgtm"], commit=reviewed, settle=False)
    scene.look_again()

    assert (scene.labels, len(scene.said("repeat the command"))) == (set(), 1)


def test_dismissing_a_review_voids_its_authors_earlier_one_too(scene):
    scene.act(scene.pull.review, "ana", "APPROVED")
    scene.act(scene.pull.dismiss, "root", scene.act(scene.pull.review, "ana", "APPROVED"))
    assert scene.labels == set()
    scene.act(scene.pull.review, "ana", "APPROVED")
    assert scene.labels == {"approved"}


def test_a_maintainer_who_opens_an_untrusted_branch_lends_it_no_trust(make_scene):
    scene = make_scene(config(unit={"run": "true"}))
    scene.open("ana", pusher=scene.who("zed"))

    assert scene.labels == {"needs-ok-to-test"}
    assert scene.status == ("pending", "Needs /lgtm, /approve, /ok-to-test, unit.")


def test_commands_from_before_the_bots_time_trigger_nothing(make_scene):
    scene = make_scene(labels=["bug"])
    scene.tick(-86400)
    with scene.hub.hooks.held():
        scene.open(settle=False)
        scene.comment("ana", "/approve\n/lgtm\n/label bug\n/test all", settle=False)
    scene.tick(86400)
    scene.comment("zed", "thanks")

    assert (scene.labels, len(scene.said())) == ({"approved"}, 1)
