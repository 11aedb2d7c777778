"""Who goes first when there is more to do than GitHub allows."""

from contextlib import suppress
from datetime import timedelta

import pytest

from pacegate.playground.github.faults import HOURLY_LIMIT, Race
from pacegate.playground.harness import ManualClock
from pacegate_bot.github.errors import Throttled
from pacegate_bot.github.write_throttle import WriteThrottle
from pacegate_bot.store.webhook_inbox import BURST_DELAY


def snapshots(requests):
    asked = (each.sent for each in requests if each.path == "/graphql")
    return [each["variables"]["number"] for each in asked if each["operationName"] == "Snapshot"]


@pytest.fixture
def backlog(make_scene):
    """A sweep has just found that new OWNERS concern all four pull requests."""
    scene = make_scene()
    for _ in range(4):
        scene.open()
    scene.wait(minutes=11)
    scene.land({"OWNERS": "approvers: [cy]\nreviewers: [bo]"}, settle=False)
    scene.hub.hooks.deliver_all()
    return scene


def test_a_command_is_answered_before_what_a_sweep_has_found(backlog):
    backlog.harness.worker.sweep_once()
    backlog.comment("bo", "/lgtm", settle=False)

    assert snapshots(backlog.requests_during(backlog.settle))[:4] == [4, 1, 2, 3]


def test_routine_reconciles_wait_for_the_next_hour_and_leave_the_rest_of_the_limit_to_people(backlog):
    clock = backlog.harness.clock
    clock.now = clock.now.replace(minute=0, second=0) + timedelta(hours=1)
    backlog.hub.faults.hourly_limit = 20
    for _ in range(3):
        backlog.harness.service.github.at(backlog.store.repositories.present()[0]).get("labels")
    for _ in range(10):
        backlog.look_again()
    assert backlog.requests_during(backlog.settle) == []

    backlog.land({"OWNERS": "approvers: [root]\nreviewers: [bo]"})
    assert set(snapshots(backlog.requests_during(lambda: backlog.comment("bo", "/lgtm")))) == {4}
    assert backlog.labels == {"lgtm"}
    assert "root" not in backlog.world.repository.issues[1].comments[0].body

    backlog.hub.faults.hourly_limit = HOURLY_LIMIT  # sweeps alone would use up twenty
    backlog.wait(hours=1)
    assert "root" in backlog.world.repository.issues[1].comments[0].body


def test_routine_writes_leave_half_of_each_minute_to_people():
    pacer = WriteThrottle(ManualClock())

    def room(is_routine):
        count = 0
        with suppress(Throttled):
            while True:
                with pacer.slot(False, is_routine):
                    count += 1
        return count

    assert (room(is_routine=True), room(is_routine=False)) == (40, 40)


def test_a_burst_that_outlasts_a_reconcile_makes_one_more(scene):
    def chatter():
        for _ in range(7):
            scene.pull.comment(scene.who("zed"), "a thought")
        scene.hub.hooks.deliver_all()

    def burst():
        scene.hub.faults.races.append(Race("POST /graphql", chatter))
        for _ in range(7):
            chatter()
            scene.settle()
        scene.comment("zed", "/hold", settle=False)
        scene.harness.clock.now += BURST_DELAY
        scene.settle()

    assert snapshots(scene.requests_during(burst)) == [1, 1, 1]  # the third follows the bot's own label
    assert scene.labels == {"do-not-merge/hold"}
