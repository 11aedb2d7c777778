"""What polling costs in an hour. docs/operations/polling.md quotes what these print."""

import os
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from pacegate.playground.github.conversation import Conversation
from pacegate_bot.model.facts import WebhookEvent

pytestmark = pytest.mark.long

MINUTES = int(os.environ.get("POLL_MINUTES", "10"))  # that are played, and scaled to an hour


def start_an_hour(scene):
    scene.harness.clock.now = scene.harness.clock.now.replace(minute=0, second=0) + timedelta(hours=2)
    scene.world.exchanges.clear()


def costs(exchanges):
    """Requests as the App itself draw on no installation's limit."""
    own = (each for each in exchanges if not each.path.startswith("/app"))
    return Counter("free" if each.status == 304 else "graphql" if each.path == "/graphql" else "rest" for each in own)


@pytest.mark.parametrize(("is_busy", "most_rest", "most_graphql"), [(False, 200, 15), (True, 450, 260)])
def test_the_requests_of_an_hour(make_polled, is_busy, most_rest, most_graphql):
    """A busy repository has a command every two minutes."""
    scene = make_polled()
    scene.open()
    scene.rounds(8)
    start_an_hour(scene)
    scene.settle()
    scene.world.exchanges.clear()
    for number in range(MINUTES // 2):
        if is_busy:
            scene.pull.comment(scene.who("bo"), "/hold cancel" if number % 2 else "/hold")
        scene.rounds(8)
        assert ("do-not-merge/hold" in scene.labels) == (is_busy and not number % 2)

    spent = {kind: count * 60 // MINUTES for kind, count in costs(scene.world.exchanges).items()}
    print(spent)
    assert sum(each.path.endswith("/pulls") for each in scene.world.exchanges) == 4 * MINUTES
    assert (spent["rest"] <= most_rest, spent["graphql"] <= most_graphql) == (True, True), spent


def test_too_many_repositories_are_polled_less_often_and_reconciles_keep_their_share(make_polled):
    scene = make_polled(settings={"poll_every": "2m"})
    hub, restless = scene.hub, []
    for number in range(5):  # empty ones, whose lists change all the time with nothing to reconcile
        repository = hub.create_repository(scene.world.repository.owner, f"other-{number}")
        hub.app.repository_ids.add(repository.id)
        restless.append(Conversation.open_issue(hub, repository, scene.who("rita"), "Old").issue)
    scene.open()
    start_an_hour(scene)
    hub.faults.hourly_limit = 200  # unchecked, the hour would take 230
    polls = Counter()
    for minute in range(0, 58, 2):
        for issue in restless:
            issue.title = f"Old {minute}"
        if minute == 40:
            scene.pull.comment(scene.who("bo"), "/hold")
        scene.tick(120)
        polls[minute // 10] += sum(each.path.endswith("/pulls") for each in scene.requests_during(scene.settle))

    assert "do-not-merge/hold" in scene.labels
    assert polls[4] < polls[0]
    assert [each.path for each in scene.world.exchanges if each.status == 403] == []
    assert min(polls.values()) > 0, polls  # nor do they stop


def test_with_webhooks_a_push_is_followed_up_on_what_is_green_while_routine_sweeps_are_paused(make_scene):
    scene = make_scene()
    scene.open("ana")
    scene.comment("bo", "/lgtm")
    start_an_hour(scene)
    scene.hub.faults.hourly_limit = 1000
    for login in {login for login, _, _ in scene.hub.faults._used}:
        scene.hub.faults.spend(login, "graphql", scene.harness.clock.now, cost=800)
    scene.settle()
    assert "/graphql" not in {each.path for each in scene.requests_during(lambda: scene.wait(minutes=10))}

    assert "approved" in scene.labels
    scene.land({"OWNERS": "approvers: [bo]"})
    assert "approved" not in scene.labels
    assert "/graphql" not in {each.path for each in scene.requests_during(lambda: scene.wait(minutes=10))}


def test_a_push_does_not_cost_a_repository_its_place_among_late_sweeps(make_scene):
    scene = make_scene()
    scene.open()
    known, (busy,) = scene.store.repositories, scene.store.repositories.present()
    scene.tick(600)
    known.remember(replace(busy, id=busy.id + 1, full_name="playground/quiet"))
    scene.tick(60)
    scene.store.webhook_inbox.receive(WebhookEvent(busy, None, pushed_branch="main", default_branch="main"))
    assert known.claim_sweep().repository == busy


def test_a_service_that_switches_to_polling_does_not_reconcile_its_history(make_scene):
    scene = make_scene()
    scene.open()
    scene.act(scene.pull.set_open, "zed", False)
    scene.wait(minutes=11)
    scene.tick(30 * 24 * 3600)
    scene.settle()
    scene.harness.switch_to_polling()
    scene.settle()
    (repository,) = scene.store.repositories.present()
    (last,) = scene.store.work_queue.last_reconciled(repository, [scene.pull.issue.number]).values()
    assert any(each.path.endswith("/pulls") for each in scene.world.exchanges)
    assert scene.harness.clock.now - last.looked_at > timedelta(days=29)
