"""Queries that take time: those that GitHub ends, its limit on CPU time, and answers with a field withheld."""

import random
from datetime import timedelta

import pytest

from pacegate.playground.github.checks import Checks
from pacegate.playground.github.graph import timing
from pacegate.playground.harness import ManualClock
from pacegate_bot.github.page_sizes import PageSizes
from tests.support.scene import config

HOLD = "do-not-merge/hold"


def queries(requests, name):
    return [each for each in requests if each.path == "/graphql" and each.sent["operationName"] == name]


def timeouts(requests):
    return [each.sent["operationName"] for each in requests if each.seconds >= timing.TIME_LIMIT]


def refusals(scene):
    return [each for each in scene.world.exchanges if "rate limit" in str(each.answer)[:100]]


@pytest.mark.long
@pytest.mark.parametrize("ending", timing.TIMEOUTS, ids=["bare 502", "504", "502 with errors", "resource limits"])
def test_a_snapshot_that_times_out_is_read_whole_in_smaller_pages_from_then_on(scene, monkeypatch, ending):
    monkeypatch.setattr(timing, "TIMEOUTS", [ending])
    checks, vendor = Checks(scene.hub, scene.world.repository), scene.hub.vendor("ci").account
    with scene.hub.hooks.held():
        for number in range(55):
            scene.pull.comment(scene.who("zed"), f"thought {number}")
            checks.set_status(vendor, scene.head, f"check{number}", "success")
        scene.act(scene.pull.review, "bo", "COMMENTED", inline=[*["A nit."] * 30, "/lgtm"], settle=False)
        scene.comment("bo", "/hold", settle=False)
    scene.hub.roughness.seconds_per_node = 0.003

    assert timeouts(scene.requests_during(scene.look_again)) == ["Snapshot"] * 2
    assert scene.labels == {"lgtm", HOLD}
    assert timeouts(scene.requests_during(lambda: scene.comment("bo", "/hold cancel"))) == []
    assert scene.labels == {"lgtm"}


@pytest.mark.long
def test_a_sweep_shrinks_all_its_pages_and_remembers_that(scene):
    scene.hub.roughness.seconds_per_node = 0.003
    with scene.hub.hooks.held():
        scene.comment("bo", "/hold", settle=False)
    first, *later = (queries(scene.requests_during(lambda: scene.wait(minutes=5)), "Sweep") for _ in range(5))

    assert (timeouts(first), HOLD in scene.labels) == (["Sweep"] * 2, True)
    assert [(timeouts(each), each[0].sent["variables"]["size"]) for each in later] == [([], 25)] * 4


@pytest.mark.long
def test_pages_grow_back_after_an_outage(scene):
    scene.fail("POST /graphql", times=5)
    scene.comment("bo", "/hold")
    for _ in range(6):
        scene.wait(seconds=20)
    assert HOLD in scene.labels
    scene.wait(minutes=11)
    for _ in range(3):
        scene.look_again()
    assert [each.sent["variables"].get("size") for each in scene.requests_during(scene.look_again)] == [None]


def test_a_size_that_keeps_failing_is_tried_ever_more_rarely():
    clock, failures = ManualClock(), []
    sizes, start = PageSizes(clock), clock.now
    for minute in range(0, 200, 5):
        clock.now = start + timedelta(minutes=minute)
        if sizes.halvings("sweep") == 0:
            failures.append(minute)
        while sizes.halvings("sweep") == 0:
            sizes.note_failure("sweep", is_certain=True)
        sizes.note_answer("sweep", 1)
    assert failures == [0, 15, 40, 85, 170]


def test_timeouts_that_strike_at_random_do_not_shrink_a_long_sweep():
    sizes, chance = PageSizes(ManualClock()), random.Random(0)
    sizes.note_answer("sweep", 0.5)
    for _ in range(1000):
        if chance.random() < 0.02:
            assert sizes.note_failure("sweep", is_certain=True)
        sizes.note_answer("sweep", 0.5)
    assert sizes.halvings("sweep") == 0


@pytest.fixture
def crowded(make_scene):
    """Twenty pull requests, which new OWNERS are about to concern."""
    scene = make_scene()
    for _ in range(20):
        scene.open(settle=False)
    scene.settle()
    scene.wait(minutes=11)
    scene.hub.faults.query_seconds_a_minute = 50  # one query at a time could never use more than GitHub's 60
    return scene


def have_new_owners(scene):
    return sum("`cy`" in each.comments[0].body for each in scene.world.repository.issues.values())


@pytest.mark.long
def test_routine_reconciles_leave_query_time_for_commands(crowded):
    crowded.hub.roughness.seconds_per_node = 0.001  # four seconds a snapshot
    crowded.land({"OWNERS": "approvers: [cy]"})
    assert 0 < have_new_owners(crowded) < 20
    crowded.comment("bo", "/hold")
    assert HOLD in crowded.labels

    for _ in range(12):
        crowded.wait(minutes=1)
    assert (have_new_owners(crowded), refusals(crowded)) == (20, [])


@pytest.mark.long
def test_a_long_sweep_pauses_between_pages_and_goes_on_where_it_was(crowded):
    crowded.hub.roughness.seconds_per_node, crowded.hub.faults.page_size = 0.001, 1  # five seconds a page
    with crowded.hub.hooks.held():
        crowded.comment("bo", "/hold", settle=False)
    before = len(crowded.world.exchanges)
    crowded.tick(300)
    for _ in range(4):
        assert HOLD not in crowded.labels
        crowded.wait(minutes=1)
    crowded.hub.faults.page_size = 100
    crowded.wait(minutes=1)

    cursors = [
        each.sent["variables"].get("pullRequests") for each in queries(crowded.world.exchanges[before:], "Sweep")
    ]
    assert (HOLD in crowded.labels, refusals(crowded)) == (True, [])
    assert len(set(cursors[:20])) == 20


@pytest.mark.long
def test_a_fork_whose_owner_is_withheld_is_answered_and_not_trusted(make_scene):
    scene = make_scene(config(unit={"run": "true"}))
    scene.open("ana", settle=False)
    pull = scene.pull.issue
    pull.head_owner, pull.head_repository = scene.hub.account("acme", "Organization"), "acme/project"
    scene.hub.faults.guarded_organizations.add("acme")
    scene.settle()
    scene.comment("bo", "/hold")

    assert scene.labels == {HOLD, "needs-ok-to-test"}  # from her own fork, Ana's would be approved and would run
    scene.comment("bo", "/lgtm")
    assert "lgtm" not in scene.labels  # for all that the bot can tell, the fork is Bo's
    scene.comment("ana", "/lgtm\n/approve")
    scene.comment("cy", "/lgtm")
    assert {"lgtm", "approved"} <= scene.labels
