"""Pull requests that predate the bot, shadow mode and the organisation's defaults: what a rehearsal cannot check."""

import pytest

from pacegate.playground.github.bare import Edit

CONFIG = ".github/pacegate.yaml"


def squash(scene):
    scene.act(scene.world.branches.squash, "bo", scene.pull.issue, settle=False)


def push(scene):
    scene.push(settle=False)


def lgtm(scene):
    scene.comment("ana", "/lgtm", settle=False)


def review(scene, words="hm"):
    scene.act(scene.pull.review, "cy", "COMMENTED", words, settle=False)


def retarget(scene):
    scene.land({"NEWS": "a"}, branch="release", settle=False)
    scene.act(scene.world.branches.retarget, "bo", scene.pull.issue, "release", settle=False)


@pytest.mark.parametrize(
    ("deeds", "is_sure"),
    [
        ([lgtm], False),
        ([push, review, lgtm], True),
        ([lgtm, review], False),
        ([review, lgtm, push], False),
        ([lambda scene: review(scene, "/lgtm")], True),
        ([push, squash, lgtm], True),
        ([push, squash, lgtm, push], False),
        ([push, review, lgtm, squash], False),
        ([review, lgtm, retarget], False),
    ],
)
def test_an_lgtm_from_before_the_installation_counts_only_if_it_certainly_came_after_the_last_push(
    make_scene, deeds, is_sure
):
    scene = make_scene()
    scene.tick(-86400)
    with scene.hub.hooks.held():
        scene.open("bo", settle=False)
        for deed in deeds:
            deed(scene)
    scene.tick(86400)
    scene.wait(minutes=6)

    assert scene.status == ("pending", "Needs /approve." if is_sure else "Needs /lgtm, /approve.")
    assert scene.labels == ({"lgtm"} if is_sure else set())
    assert scene.said() == []


def test_a_trip_to_another_commit_and_back_removes_the_lgtm_even_without_a_webhook(scene):
    reviewed = scene.head
    with scene.hub.hooks.held():
        push(scene)
        lgtm(scene)
        scene.act(scene.world.branches.force_push, "zed", scene.pull.issue, reviewed, settle=False)
    scene.wait(minutes=6)

    assert scene.labels == set()
    assert scene.said("I cannot be sure that you had seen")


def test_shadow_mode_writes_nothing_and_logs_what_it_would_do(make_scene, logged):
    settings = "{mode: shadow, jobs: {net: {benchmark: 'true'}}, history: {when: merge}}"
    scene = make_scene({CONFIG: settings}, run_jobs=True)
    scene.open("bo")
    scene.comment("ana", "/approve\n/retitle New")
    decided = [line for line in logged if line["event"] == "in shadow mode"][-1]
    scene.land({"README": "hi"})
    scene.wait(minutes=6)

    assert [each for each in scene.world.exchanges if each.is_write] == []
    assert [line for line in logged if line["event"] == "job started"] == []
    assert (decided["status"], decided["would_add"]) == ("Needs /lgtm, net.", ["approved"])
    assert "run net" in decided["would_do"]
    assert "title='New'" in decided["would_do"][0]


def test_broken_defaults_block_every_pull_request_until_they_are_fixed(make_scene):
    scene = make_scene(organization_files={CONFIG: "lgtm: {requird: 2}"})
    scene.open(files={CONFIG: "mentions: [x]"})
    assert scene.status[0] == "failure"
    assert scene.said("(organisation) .github/pacegate.yaml:1: lgtm.requird: unknown key; did you mean 'required'?")

    defaults = type(scene.world.branches)(scene.hub, scene.hub.repositories["playground/.github"])
    scene.act(defaults.land, "root", Edit({CONFIG: "lgtm: {required: 2}"}))
    scene.wait(minutes=6)
    assert scene.status == ("pending", "Needs /lgtm (0 of 2), /approve.")

    scene.land({CONFIG: "inherit: false"})
    assert scene.status == ("pending", "Needs /lgtm, /approve.")


@pytest.mark.parametrize("jobs", ["jobs: {unit: {rn: x}}", "jobs: {unit"])
def test_a_broken_job_does_not_loosen_the_rules_of_review(make_scene, jobs):
    scene = make_scene({CONFIG: f"{jobs}\napprove:\n  require_self_approval: true"})
    scene.open("ana")
    assert (scene.labels, scene.status[0]) == (set(), "failure")


def test_a_team_that_the_bot_may_not_see_does_not_stop_the_reconcile(make_scene):
    scene = make_scene(teams={"core": ["ana"]})
    scene.open()
    scene.act(scene.pull.request_reviews, "bo", teams=["core"])
    answer = [each.answer for each in scene.world.exchanges if each.path == "/graphql"][-1]
    answer["data"]["repository"]["issueOrPullRequest"]["reviewRequests"]["nodes"][0]["requestedReviewer"] = None
    path = ["repository", "issueOrPullRequest", "reviewRequests", "nodes", 0, "requestedReviewer"]
    scene.fail("POST /graphql", status=200, body=answer | {"errors": [{"type": "FORBIDDEN", "path": path}]}, times=100)

    scene.comment("ana", "/approve")
    scene.wait(minutes=1)  # for the comment, which that answer never shows
    assert scene.labels == {"approved"}
