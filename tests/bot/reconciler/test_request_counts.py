"""How many requests a reconcile makes, and that the bot's own writes start no loop."""

import pytest

from pacegate.playground.github.faults import Race
from tests.support.scene import config, configured


@pytest.mark.parametrize("token_of", [None, "cy"], ids=["app", "token"])
def test_a_reconcile_with_nothing_to_change_makes_one_request_and_no_write(make_scene, token_of):
    scene = make_scene(config(unit={"run": "true"}), run_jobs=True, token_of=token_of)
    scene.open()
    for body in ("/ok-to-test", "/lgtm", "/approve"):
        scene.comment("ana", body)
    assert scene.status == ("success", "Ready to merge.")
    scene.fail(r"\.git/", times=100)  # nor does it fetch

    requests = scene.requests_during(scene.look_again)

    assert [(each.path, each.sent["operationName"]) for each in requests] == [("/graphql", "Snapshot")]
    assert scene.hub.faults.planned[0].times == 100


def test_it_is_still_one_request_with_everything_for_contributors_on(make_scene):
    sections = {
        "cla": {"url": "https://example.com/cla", "organizations": "acme", "domains": "acme.example"},
        "checklist": {"title": ".", "sections": "Why", "boxes": True, "no_fixups": True, "no_merge_commits": True},
        "trackers": {"MXNET": "https://example.com/{key}"},
        **dict.fromkeys(("dco", "welcome", "turn_labels", "reminders", "stale"), True),
    }
    scene = make_scene(configured(**sections))
    scene.open()
    scene.act(scene.pull.review, "bo", "COMMENTED", inline=["Why?"])
    assert scene.status[1].startswith("Needs the CLA (zed), a sign-off on 1 commit, a complete description")

    assert [each.sent["operationName"] for each in scene.requests_during(scene.look_again)] == ["Snapshot"]


def test_a_label_that_a_person_adds_during_a_reconcile_is_kept(make_scene):
    """A labeller that writes the whole set would erase a label that it had not read."""
    scene = make_scene(configured(turn_labels=True, labels={"paths": {"docs": "docs/**"}}))
    scene.open(files={"docs/x.md": "x"}, title="WIP: Docs")
    scene.hub.faults.races.append(Race(r"DELETE .*/labels/", lambda: scene.pull.add_label(scene.who("bo"), "urgent")))
    scene.act(scene.pull.retitle, "zed", "Docs")

    assert scene.labels == {"docs", "urgent", "pr-awaiting-review"}


def test_the_bots_own_writes_cause_one_more_reconcile_and_no_loop(scene):
    requests = scene.requests_during(lambda: scene.comment("bo", "/lgtm"))

    assert [each.path.split("/")[4] if each.path != "/graphql" else "snapshot" for each in requests] == [
        "snapshot",
        "collaborators",
        "statuses",
        "issues",  # the label
        "issues",  # the assignment
        "snapshot",
    ]
    assert scene.is_idle()


def test_a_burst_of_events_is_one_reconcile(scene):
    for number in range(50):
        scene.pull.comment(scene.who("zed"), f"thought {number}")

    assert len(scene.requests_during(scene.settle)) == 1


def test_sweeps_leave_a_quiet_pull_request_alone_even_when_its_base_moves(scene):
    scene.wait(minutes=11)

    def quiet_half_hour():
        scene.land({"README.md": "hi"})
        scene.wait(minutes=30)

    asked = {each.sent["operationName"] for each in scene.requests_during(quiet_half_hour) if each.path == "/graphql"}
    assert asked == {"Sweep"}


def test_the_notice_is_edited_in_place_and_restored(scene):
    (notice,) = scene.pull.issue.comments
    scene.comment("ana", "/approve")
    assert scene.said("APPROVALNOTIFIER") == [notice.body]
    assert "**APPROVED**" in notice.body

    scene.act(scene.pull.edit, "bo", notice, "/lgtm")
    assert "**APPROVED**" in notice.body
    scene.act(scene.pull.erase, "bo", notice)
    assert len(scene.said("**APPROVED**")) == 1
    assert scene.labels == {"approved"}


def test_long_conversations_and_label_lists_are_paged(make_scene):
    scene = make_scene(labels=[f"label-{number}" for number in range(7)])
    scene.hub.faults.page_size = 2
    scene.open()
    with scene.hub.hooks.held():
        for body in ("one", "two", "three", "four", "/label label-6"):
            scene.comment("zed", body)
        for _ in range(3):
            scene.act(scene.pull.review, "bo", "COMMENTED", "hm")
        scene.act(scene.pull.review, "ana", "COMMENTED", inline=["a", "b", "c", "d", "/approve"])
    scene.look_again()

    assert scene.labels == {"label-6", "approved"}
